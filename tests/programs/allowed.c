/* allowed WHAT: exits with 0 if the kernel lets this user have WHAT, and with 1 if it doesn't.
 * Tests decide by it whether to skip, so it shares no code with hwassay. */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ALLOWED, DENIED, UNKNOWN_QUESTION };

static long watched;

static int open_event(struct perf_event_attr event)
{
	event.size = sizeof(event);
	event.exclude_hv = 1;
	return (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
}

static bool opens_in_user_mode(struct perf_event_attr event)
{
	event.exclude_kernel = 1;
	return open_event(event) >= 0;
}

/* Some hypervisors offer counters that never count. */
static bool counts_instructions(void)
{
	int fd = open_event((struct perf_event_attr){ .type = PERF_TYPE_HARDWARE,
						      .config = PERF_COUNT_HW_INSTRUCTIONS,
						      .exclude_kernel = 1 });
	uint64_t count = 0;

	return fd >= 0 && read(fd, &count, sizeof(count)) == sizeof(count) && count > 0;
}

static bool traces(pid_t pid)
{
	return ptrace(PTRACE_SEIZE, pid, NULL, NULL) == 0;
}

static bool reads(pid_t pid)
{
	struct iovec place = { &watched, sizeof(watched) };

	return process_vm_readv(pid, &place, 1, &place, 1, 0) == sizeof(watched);
}

/* One child tries it on another, since Yama lets a parent do more than a stranger. */
static bool works_on_a_sibling(bool (*attempt)(pid_t pid))
{
	pid_t subject = fork();
	pid_t actor;
	int status = -1;

	if (subject < 0)
		return false;
	if (subject == 0)
		_exit(pause());
	actor = fork();
	if (actor == 0)
		_exit(attempt(subject) ? ALLOWED : DENIED);
	if (actor > 0)
		waitpid(actor, &status, 0);
	kill(subject, SIGKILL);
	waitpid(subject, NULL, 0);
	return status == 0;
}

int main(int argc, char **argv)
{
	const struct perf_event_attr clock = { .type = PERF_TYPE_SOFTWARE,
					       .config = PERF_COUNT_SW_CPU_CLOCK };
	const struct perf_event_attr breakpoint = { .type = PERF_TYPE_BREAKPOINT,
						    .bp_type = HW_BREAKPOINT_W,
						    .bp_addr = (uintptr_t)&watched,
						    .bp_len = sizeof(watched) };
	const char *what = argc == 2 ? argv[1] : "";
	bool is_allowed;

	if (strcmp(what, "perf events") == 0)
		is_allowed = opens_in_user_mode(clock);
	else if (strcmp(what, "kernel samples") == 0)
		is_allowed = open_event(clock) >= 0;
	else if (strcmp(what, "hardware counters") == 0)
		is_allowed = counts_instructions();
	else if (strcmp(what, "hardware breakpoints") == 0)
		is_allowed = opens_in_user_mode(breakpoint);
	else if (strcmp(what, "ptrace") == 0)
		is_allowed = works_on_a_sibling(traces);
	else if (strcmp(what, "reads of another process") == 0)
		is_allowed = works_on_a_sibling(reads);
	else
		return UNKNOWN_QUESTION;
	return is_allowed ? ALLOWED : DENIED;
}
