/* Asks who it is by every route, and prints the answers, which no translator may change. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

#define GET_AUXV 0x41555856
#define MOST_ENTRIES 64
#define START_CODE_FIELD 26
#define START_DATA_FIELD 45

static struct stat program;

static const char *which(const struct stat *status)
{
	return status->st_ino == program.st_ino ? "program" : "another file";
}

static void print_opened(const char *how, int fd)
{
	struct stat status;

	printf("%s: %s\n", how, fd >= 0 && fstat(fd, &status) == 0 ? which(&status) : "error");
	close(fd);
}

static void ask_by(int folder, const char *path)
{
	char target[PATH_MAX] = "";
	struct open_how how = { .flags = O_RDONLY };
	struct statx extended;
	struct stat status;

	CHECK(readlinkat(folder, path, target, sizeof(target) - 1) > 0);
	puts(target);
	CHECK(readlinkat(folder, path, target, 3) == 3);
	print_opened("openat", openat(folder, path, O_RDONLY));
	print_opened("O_PATH", openat(folder, path, O_PATH));
	print_opened("to write", openat(folder, path, O_WRONLY));
	print_opened("not following", openat(folder, path, O_RDONLY | O_NOFOLLOW));
	print_opened("openat2", syscall(SYS_openat2, folder, path, &how, sizeof(how)));
	how.resolve = RESOLVE_NO_MAGICLINKS;
	print_opened("no magic", syscall(SYS_openat2, folder, path, &how, sizeof(how)));
	CHECK(fstatat(folder, path, &status, 0) == 0);
	puts(which(&status));
	CHECK(statx(folder, path, 0, STATX_SIZE, &extended) == 0);
	printf("%llu bytes\n", extended.stx_size);
}

static void ask_about(const char *format, int first, int second)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), format, first, second);
	ask_by(AT_FDCWD, path);
}

static void *ask_from_a_thread(void *unused)
{
	ask_about("/proc/%d/exe", gettid(), 0);
	ask_about("/proc/self/task/%d/exe", gettid(), 0);
	ask_about("/proc/%d/task/%d/exe", getpid(), getpid());
	ask_by(AT_FDCWD, "/proc/thread-self/exe");
	return unused;
}

static void spells_its_link(void)
{
	int link = open("/proc/self/exe", O_PATH | O_NOFOLLOW);
	char target[PATH_MAX] = "";
	pthread_t thread;

	CHECK(stat(arguments[0], &program) == 0);
	ask_by(AT_FDCWD, "/proc/self/exe");
	ask_by(AT_FDCWD, "//proc/./self/fd/../exe");
	ask_by(open("/proc/self", O_PATH), "exe");
	pthread_create(&thread, NULL, ask_from_a_thread, NULL);
	pthread_join(thread, NULL);
	CHECK(readlinkat(link, "", target, sizeof(target) - 1) > 0);
	puts(target);
	CHECK(chdir("/proc/self") == 0);
	ask_by(AT_FDCWD, "exe");
}

static void follows_other_links(void)
{
	CHECK(stat(arguments[0], &program) == 0);
	CHECK(symlink("/proc/self/exe", "near") == 0 && symlink("near", "far") == 0);
	ask_by(AT_FDCWD, "far");
	fflush(stdout);
	execl("./far", "again", "tidies_up", NULL);
	CHECK(!"executed");
}

static void tidies_up(void)
{
	CHECK(unlink("near") == 0 && unlink("far") == 0);
	puts((const char *)getauxval(AT_EXECFN));
}

static void asks_about_its_parent(void)
{
	int status;

	CHECK(stat(arguments[0], &program) == 0);
	if (fork() == 0) {
		ask_about("/proc/%d/exe", getppid(), 0);
		exit(0);
	}
	CHECK(wait(&status) > 0 && status == 0);
}

static void check_vector(const Elf64_auxv_t *entry)
{
	for (; entry->a_type != AT_NULL; entry++) {
		/* libc has its own idea of these two. */
		if (entry->a_type != AT_HWCAP && entry->a_type != AT_HWCAP2)
			CHECK(entry->a_un.a_val == getauxval(entry->a_type));
		if (entry->a_type == AT_EXECFN)
			puts((const char *)entry->a_un.a_val);
	}
}

static void read_vector(int folder, const char *path)
{
	Elf64_auxv_t vector[MOST_ENTRIES] = { 0 };

	CHECK(read(openat(folder, path, O_RDONLY), vector, sizeof(vector)) > 0);
	check_vector(vector);
}

static void reads_its_vector(void)
{
	Elf64_auxv_t vector[MOST_ENTRIES] = { 0 };

	read_vector(AT_FDCWD, "/proc/self/auxv");
	read_vector(AT_FDCWD, "/proc/thread-self/auxv");
	read_vector(open("/proc/self", O_PATH), "auxv");
	if (prctl(GET_AUXV, vector, sizeof(vector), 0, 0) > 0)
		check_vector(vector);
}

static size_t read_file(const char *path, char *text, size_t size_bytes)
{
	return fread(text, 1, size_bytes - 1, fopen(path, "r"));
}

static uint64_t status_field(int number)
{
	char text[1024] = "";
	char *field;

	read_file("/proc/self/stat", text, sizeof(text));
	field = strrchr(text, ')');
	for (int i = 2; i < number; i++)
		field = strchr(field + 1, ' ');
	return strtoull(field, NULL, 10);
}

static void reads_its_status(void)
{
	static char text[1 << 20];
	uint64_t entry = getauxval(AT_ENTRY);

	for (int field = START_CODE_FIELD; field <= START_CODE_FIELD + 1; field++)
		printf("code %ld\n", status_field(field) - entry);
	for (int field = START_DATA_FIELD; field <= START_DATA_FIELD + 1; field++)
		printf("data %ld\n", status_field(field) - entry);
	printf("%zu\n", read_file("/proc/self/cmdline", text, sizeof(text)));
	printf("%zu\n", read_file("/proc/self/environ", text, sizeof(text)));
	CHECK(sbrk(1 << 20) != (void *)-1);
}

/* No translator can follow it to another user. */
static void executes_itself_as_another(void)
{
	CHECK(setresuid(-1, 1, -1) == 0);
	execl("/proc/self/exe", "again", "greets", NULL);
	CHECK(!"executed");
}

static void greets(void)
{
	puts("the program");
}

RUN_CASES(CASE(spells_its_link), CASE(follows_other_links), CASE(tidies_up),
	  CASE(asks_about_its_parent), CASE(reads_its_vector), CASE(reads_its_status),
	  CASE(executes_itself_as_another), CASE(greets))
