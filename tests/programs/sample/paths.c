/* paths SCENE...: each scene spends a tenth of a second or two on call paths that tests know. */
#include <alloca.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#if __has_attribute(noclone)
#define SEPARATE __attribute__((noinline, noclone))
#else
#define SEPARATE __attribute__((noinline))
#endif
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")
#define PAGE_BYTES 4096

static volatile long sink;

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#define REPEAT_FOR(seconds) for (double end = cpu_seconds() + (seconds); cpu_seconds() < end;)

SEPARATE void burn(double seconds)
{
	REPEAT_FOR(seconds)
	for (long i = 0; i < 1000000; i++)
		sink = i;
}

SEPARATE void heavy(void)
{
	burn(0.3);
	NO_TAIL_CALL();
}

SEPARATE void light(void)
{
	burn(0.1);
	NO_TAIL_CALL();
}

static inline __attribute__((always_inline)) void inner(long value)
{
	__asm__ volatile(".rept 50\nimul %0, %0\n.endr" : "+r"(value)); /* the hot line */
}

static inline __attribute__((always_inline)) void middle(void)
{
	for (long i = 0; i < 100000; i++)
		inner(i); /* the inlined call */
}

SEPARATE void inlining(void)
{
	REPEAT_FOR(0.1)
	middle();
}

static void handler(int number)
{
	(void)number;
	light();
	NO_TAIL_CALL();
}

SEPARATE void signalled(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	NO_TAIL_CALL();
}

SEPARATE void descend(int depth, size_t frame_bytes)
{
	volatile char *room = alloca(frame_bytes);

	*room = 0;
	if (depth)
		descend(depth - 1, frame_bytes);
	else
		light();
	*room = 1;
}

SEPARATE void recursion(void)
{
	descend(20, 16);
	NO_TAIL_CALL();
}

SEPARATE void abyss(void)
{
	descend(100, PAGE_BYTES);
	NO_TAIL_CALL();
}

SEPARATE void realigned(void)
{
	volatile char block[64] __attribute__((aligned(64)));
	volatile char *more = alloca(sink % 64 + 1);

	block[0] = more[0] = 0;
	light();
	block[1] = block[0];
}

SEPARATE void on_own_stack(void)
{
	light();
	NO_TAIL_CALL();
}

SEPARATE void coroutine(void)
{
	static char stack[1 << 16];
	static ucontext_t caller, callee;

	getcontext(&callee);
	callee.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	callee.uc_link = &caller;
	makecontext(&callee, on_own_stack, 0);
	swapcontext(&caller, &callee);
}

/* As OpenBLAS's kernels are: no frame description, %rbp taken, and the stack realigned. */
void bare_kernel(void);
__asm__(".text\n.globl bare_kernel\n.type bare_kernel, @function\nbare_kernel:\n"
	"sub $24, %rsp\nmov %rbx, (%rsp)\nmov %rbp, 8(%rsp)\n"
	"mov %rsp, %rbx\nsub $1000, %rsp\nand $-256, %rsp\n"
	"mov $1000000, %ebp\n1: imul %rax, %rax\ndec %ebp\njnz 1b\n"
	"mov %rbx, %rsp\nmov (%rsp), %rbx\nmov 8(%rsp), %rbp\nadd $24, %rsp\nret\n"
	".size bare_kernel, . - bare_kernel");

SEPARATE void undescribed(void)
{
	REPEAT_FOR(0.1)
	bare_kernel();
}

SEPARATE void nap(void)
{
	usleep(200000);
	NO_TAIL_CALL();
}

SEPARATE void dozes(void)
{
	for (int i = 0; i < 200; i++)
		usleep(1000);
}

SEPARATE void zeroes(void)
{
	static char block[1 << 20];
	int fd = open("/dev/zero", O_RDONLY);

	REPEAT_FOR(0.2)
	for (int i = 0; i < 16; i++)
		sink = read(fd, block, sizeof(block));
}

/* 100,000 faults. */
SEPARATE void touches(void)
{
	enum { PAGES = 100, ROUNDS = 1000 };
	volatile char *pages = mmap(NULL, PAGES * PAGE_BYTES, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < PAGES; i++)
			pages[i * PAGE_BYTES] = 1;
		madvise((void *)pages, PAGES * PAGE_BYTES, MADV_DONTNEED);
	}
}

static void *idler(void *unused)
{
	pause();
	return unused;
}

static void *worker(void *unused)
{
	light();
	return unused;
}

SEPARATE void crew(void)
{
	pthread_t thread;

	for (int i = 0; i < 4; i++)
		pthread_create(&thread, NULL, idler, NULL);
	pthread_create(&thread, NULL, worker, NULL);
	pthread_join(thread, NULL);
	NO_TAIL_CALL();
}

static void *errand(void *unused)
{
	REPEAT_FOR(0.0005)
	for (long i = 0; i < 10000; i++)
		sink = i;
	return unused;
}

/* As a server does that starts a thread for each request. */
SEPARATE void flurry(void)
{
	pthread_t thread;

	for (int i = 0; i < 300; i++)
		if (pthread_create(&thread, NULL, errand, NULL) == 0)
			pthread_join(thread, NULL);
}

/* The translator gives up on a program that filters its system calls. */
SEPARATE void sandbox(void)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 1, &allow }) < 0)
		exit(1);
}

SEPARATE void fail(void)
{
	exit(7);
}

/* Until it is ended, or for two minutes. */
SEPARATE void serve(void)
{
	puts("started");
	fflush(stdout);
	for (int i = 0; i < 400; i++) {
		light();
		nap();
	}
}

#define SCENE(name)         \
	{                   \
#name, name \
	}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = { SCENE(heavy),	 SCENE(light),	  SCENE(inlining),  SCENE(signalled),
		       SCENE(recursion), SCENE(abyss),	  SCENE(realigned), SCENE(undescribed),
		       SCENE(nap),	 SCENE(dozes),	  SCENE(zeroes),    SCENE(touches),
		       SCENE(crew),	 SCENE(sandbox),  SCENE(fail),	    SCENE(serve),
		       SCENE(flurry),	 SCENE(coroutine) };

	for (int i = 1; i < argc; i++)
		for (size_t k = 0; k < sizeof(scenes) / sizeof(*scenes); k++)
			if (strcmp(argv[i], scenes[k].name) == 0)
				scenes[k].play();
	return 0;
}
