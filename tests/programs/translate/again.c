/* A program to be run again and again. It prints what its library and its own code return. */
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "cases.h"

#define PAGE 4096

int number(void);

/* In a page of its own. */
int patchable(void);
__asm__(".text; .p2align 12; patchable: mov $5, %eax; ret; .p2align 12");

void trap(void);
extern const char after_trap[];
__asm__(".text; trap: addsd %xmm0, %xmm0; int3; after_trap: ret");

static void check_place(int signal_number, siginfo_t *info, void *context)
{
	(void)signal_number;
	(void)info;
	CHECK(((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] == (greg_t)after_trap);
}

static int maps_a_snapshot(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[1024];

	while (fgets(line, sizeof(line), maps))
		if (strstr(line, "rwxp") && strstr(line, "memfd:"))
			return 1;
	return 0;
}

static void runs(void)
{
	sigaction(SIGTRAP,
		  &(struct sigaction){ .sa_sigaction = check_place, .sa_flags = SA_SIGINFO }, NULL);
	trap();
	if (fork() == 0) {
		work(WORK_FLOPS);
		_exit(0);
	}
	wait(NULL);
	work(WORK_FLOPS);
	printf("%d %d %d %p\n", number(), patchable(), maps_a_snapshot(), (void *)number);
}

static void patches_itself(void)
{
	unsigned char *code = (unsigned char *)patchable;

	CHECK(mprotect(code, PAGE, PROT_READ | PROT_WRITE) == 0);
	code[1]++;
	CHECK(mprotect(code, PAGE, PROT_READ | PROT_EXEC) == 0);
	runs();
}

RUN_CASES(CASE(runs), CASE(patches_itself))
