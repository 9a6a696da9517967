#include "usage/translate/fitness.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "usage/translate/x86/lookup.h"
#include "usage/translate/x86/segments.h"

#define MARK 0x6877617373617921
#define RETURN_OPCODE 0xc3
#define XSAVE_BYTES 1024
#define XSAVE_LEGACY_COMPONENTS 3

/* How far the child came. It may be killed in any trial. */
struct progress {
	size_t passed;
	int code;
	int signal;
};

static volatile struct progress *progress;
static volatile uint64_t seen_by_handler;

/* Each returns 0 or a negative errno. */
static long try_instructions(void)
{
	uint8_t state[XSAVE_BYTES] __attribute__((aligned(64)));
	uint32_t sum = 0;

	__asm__ volatile("xsave64 %0" : "=m"(state) : "a"(XSAVE_LEGACY_COMPONENTS), "d"(0));
	__asm__ volatile("crc32l %0, %0; popcnt %0, %0" : "+r"(sum) : : "cc");
	return 0;
}

static long try_fs(void)
{
	return segments_read_fs(segments_have_instructions()) ? 0 : -EPERM;
}

static uint64_t word_at_gs(void)
{
	uint64_t word;

	__asm__ volatile("mov %%gs:0, %0" : "=r"(word));
	return word;
}

static void look_at_gs(int number)
{
	(void)number;
	seen_by_handler = word_at_gs();
}

static long try_setting_gs(void)
{
	static const uint64_t mark = MARK;

	return segments_write_gs(segments_have_instructions(), &mark);
}

static long try_keeping_gs(void)
{
	signal(SIGUSR1, look_at_gs);
	raise(SIGUSR1);
	nanosleep(&(struct timespec){ .tv_nsec = 1 }, NULL);
	return seen_by_handler == MARK && word_at_gs() == MARK ? 0 : -ENOTSUP;
}

static long try_writing_code(void)
{
	uint8_t *page = kernel_pages(PAGE_BYTES);
	long rc = kernel(SYS_mprotect, page, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC);

	if (rc < 0)
		return rc;
	*page = RETURN_OPCODE;
	((void (*)(void))page)();
	return 0;
}

static long try_low_memory(void)
{
	long start = lookup_map_low(0, PAGE_BYTES);

	return kernel_failed(start) ? start : 0;
}

static long try_testing_addresses(void)
{
	void *page = kernel_pages(PAGE_BYTES);
	bool was_readable = kernel_can_read_page((uintptr_t)page);

	kernel(SYS_munmap, page, PAGE_BYTES);
	return was_readable && !kernel_can_read_page((uintptr_t)page) ? 0 : -ENOTSUP;
}

static const struct {
	long (*run)(void);
	const char *what;
} trials[] = {
	{ try_instructions, "use XSAVE and SSE4.2" },
	{ try_fs, "read the FS segment's base, by arch_prctl or rdfsbase" },
	{ try_setting_gs, "set the GS segment's base, by arch_prctl or wrgsbase" },
	{ try_keeping_gs, "keep the GS segment's base across system calls and signals" },
	{ try_writing_code, "make memory both writable and executable" },
	{ try_low_memory, "map memory below 2 GiB" },
	{ try_testing_addresses, "tell bad addresses by rt_sigprocmask" },
};

static void end_by_signal(int number)
{
	progress->signal = number;
	_exit(0);
}

static void __attribute__((noreturn)) run_trials(void)
{
	static const int deadly[] = { SIGSEGV, SIGBUS, SIGILL, SIGSYS };
	sigset_t blocked;

	sigfillset(&blocked);
	sigdelset(&blocked, SIGUSR1);
	for (size_t i = 0; i < ARRAY_LENGTH(deadly); i++) {
		signal(deadly[i], end_by_signal);
		sigdelset(&blocked, deadly[i]);
	}
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	while (progress->passed < ARRAY_LENGTH(trials) &&
	       !(progress->code = -trials[progress->passed].run()))
		progress->passed++;
	_exit(0);
}

int fitness_check(struct error *err)
{
	struct progress reached;
	int status = 0;
	pid_t child;

	progress = mmap(NULL, sizeof(*progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			-1, 0);
	if (progress == MAP_FAILED)
		return error_set(err, ENOTSUP, "the translator cannot share memory here: %s",
				 strerror(errno));
	child = fork();
	if (child == 0)
		run_trials();
	while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
		;
	reached = *progress;
	munmap((void *)progress, sizeof(*progress));

	/* With no process to spare, starting the program will fail too, and say so. */
	if (child < 0 || reached.passed == ARRAY_LENGTH(trials))
		return 0;
	return error_set(err, ENOTSUP, "the translator cannot %s here: %s",
			 trials[reached.passed].what,
			 reached.code ? strerror(reached.code) :
					strsignal(reached.signal ?: WTERMSIG(status)));
}
