/* sandbox CALL,... CMD...: runs CMD where those calls fail, as some do under gVisor. */
#include <asm/prctl.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FAIL(code) (SECCOMP_RET_ERRNO | (code))
#define WRITABLE_CODE (PROT_READ | PROT_WRITE | PROT_EXEC)

/* A call is refused if the bits `mask` of its argument are `value`. */
static const struct rule {
	const char *name;
	unsigned call;
	unsigned answer;
	unsigned argument;
	unsigned mask;
	unsigned value;
} rules[] = {
	{ "set-gs", SYS_arch_prctl, FAIL(EINVAL), 0, ~0U, ARCH_SET_GS },
	{ "kill-on-gs", SYS_arch_prctl, SECCOMP_RET_KILL_PROCESS, 0, ~0U, ARCH_SET_GS },
	{ "personality", SYS_personality, FAIL(EINVAL), 0, 0, 0 },
	{ "set-mm", SYS_prctl, FAIL(EINVAL), 0, ~0U, PR_SET_MM },
	{ "advice", SYS_madvise, FAIL(ENOSYS), 0, 0, 0 },
	{ "segments", SYS_shmget, FAIL(ENOSYS), 0, 0, 0 },
	{ "writable-code", SYS_mprotect, FAIL(EACCES), 2, WRITABLE_CODE, WRITABLE_CODE },
};

static int refuse(const struct rule *rule)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, rule->call, 0, 4),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, args) + rule->argument * sizeof(__u64)),
		BPF_STMT(BPF_ALU | BPF_AND | BPF_K, rule->mask),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, rule->value, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, rule->answer),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };

	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

int main(int argc, char **argv)
{
	int rc = argc > 2 ? prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) : -1;

	for (size_t i = 0; rc == 0 && i < sizeof(rules) / sizeof(*rules); i++)
		if (strstr(argv[1], rules[i].name))
			rc = refuse(&rules[i]);
	if (rc == 0)
		execvp(argv[2], argv + 2);
	perror("sandbox");
	return 125;
}
