/* Writes each library in turn to the first path, loads it from there, and calls its work(). */
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	/* As if every write fell within one tick of the clock. */
	const struct timespec times[2] = { { .tv_sec = 1 }, { .tv_sec = 1 } };

	for (int i = 2; i < argc; i++) {
		int to = open(argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0755);
		void *library;

		sendfile(to, open(argv[i], O_RDONLY), NULL, 1 << 30);
		futimens(to, times);
		close(to);
		library = dlopen(argv[1], RTLD_NOW);
		if (!library || ((int (*)(void))dlsym(library, "work"))())
			return 1;
		dlclose(library);
	}
	return 0;
}
