/* Spends its time outside its own code, in the way that its argument names. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char block[1 << 20];

static __attribute__((noinline, used)) void write_pieces(size_t size_bytes, long count)
{
	int fd = open(".", O_TMPFILE | O_WRONLY, 0600);

	while (count--)
		if (pwrite(fd, block, size_bytes, 0) < 0)
			exit(1);
}

static __attribute__((noinline, used)) void touch(volatile char *memory, size_t size_bytes)
{
	for (size_t i = 0; i < size_bytes; i += 4096)
		memory[i] = 1;
}

static void allocate(size_t size_bytes, int times)
{
	while (times--) {
		char *memory = malloc(size_bytes);

		touch(memory, size_bytes);
		free(memory);
	}
}

int main(int argc, char **argv)
{
	const char *way = argc > 1 ? argv[1] : "";

	if (strcmp(way, "small-writes") == 0)
		write_pieces(10, 400000);
	else if (strcmp(way, "large-writes") == 0)
		write_pieces(sizeof(block), 4000);
	else if (strcmp(way, "refault") == 0)
		allocate(40 << 20, 12);
	else if (strcmp(way, "first-touch") == 0)
		allocate(300 << 20, 1);
	else
		usleep(200000);
	return 0;
}
