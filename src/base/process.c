#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/witness.h"

#define SCHEDSTAT_BYTES 64

static const int watched_signals[] = {
	SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGCHLD
};
static struct sigaction inherited_actions[ARRAY_LENGTH(watched_signals)];
static volatile sig_atomic_t running_pid;
static volatile sig_atomic_t interrupted;
static _Atomic double
	ended_seconds; /* as its signal came, since we may be too busy to look; or 0 */
static struct rlimit inherited_descriptors; /* zeroes until they are raised */

static int check_executable(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return errno == EACCES ? -EACCES : -ENOENT;
	return S_ISREG(status.st_mode) && access(path, X_OK) == 0 ? 0 : -EACCES;
}

static int search_path(const char *name, char **path)
{
	const char *variable = getenv("PATH");
	char *folders = text_copy(variable ? variable : "/bin:/usr/bin");
	char *rest = folders;
	int rc = -ENOENT;

	while (rest && rc < 0) {
		const char *folder = strsep(&rest, ":");
		char *candidate = text_format("%s/%s", *folder ? folder : ".", name);

		if (check_executable(candidate) == 0) {
			*path = text_copy(candidate);
			rc = 0;
		} else if (*name && access(candidate, F_OK) == 0) {
			rc = -EACCES;
		}
		free(candidate);
	}
	free(folders);
	return rc;
}

int process_find(const char *name, char **path, struct error *err)
{
	bool is_path = strchr(name, '/');
	int rc = is_path ? check_executable(name) : search_path(name, path);

	if (rc == -ENOENT && !is_path && check_executable(name) == 0)
		return error_set(err, ENOENT, "cannot run '%s': not in PATH; did you mean ./%s?",
				 name, name);
	if (rc == -ENOENT)
		return error_set(err, ENOENT, "cannot run '%s': no such program", name);
	if (rc < 0)
		return error_set(err, EACCES, "cannot run '%s': not an executable file", name);
	if (is_path)
		*path = text_copy(name);
	return 0;
}

/* With no witness, only a terminal's signals are known to go to the whole group. */
static bool went_to_our_group(const siginfo_t *info)
{
	enum witness_answer answer =
		witness_ask((struct witness_question){ info->si_signo, info->si_pid });

	return answer == WITNESS_ABSENT ? info->si_code == SI_KERNEL : answer == WITNESS_GOT_IT;
}

/* The program is to get what it would have got in our place. If we lead a group, it would have led
 * that, so a group that it makes for itself, as timeout(1) does, stands for ours. */
static void pass_on(const siginfo_t *info, pid_t pid)
{
	bool is_for_group = went_to_our_group(info);

	if (info->si_pid == pid)
		return;
	if (!is_for_group)
		kill(pid, info->si_signo);
	else if (getpgid(pid) == pid && getpgrp() == getpid())
		kill(-pid, info->si_signo);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;

	(void)context;
	if (number == SIGCHLD) {
		if (info->si_pid == running_pid &&
		    (info->si_code == CLD_EXITED || info->si_code == CLD_KILLED))
			ended_seconds = clock_seconds();
		return;
	}
	if (number != SIGUSR1 && number != SIGUSR2)
		interrupted = 1;
	if (running_pid > 0)
		pass_on(info, running_pid);
	errno = saved_errno;
}

static void watch_signals(pid_t pid)
{
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART };

	witness_start();
	sigfillset(&action.sa_mask);
	running_pid = pid;
	interrupted = 0;
	ended_seconds = 0;
	for (size_t i = 0; i < ARRAY_LENGTH(watched_signals); i++) {
		sigaction(watched_signals[i], NULL, &inherited_actions[i]);
		/* An ignored SIGCHLD would discard the child's status. */
		if (inherited_actions[i].sa_handler != SIG_IGN || watched_signals[i] == SIGCHLD)
			sigaction(watched_signals[i], &action, NULL);
	}
}

static void unwatch_signals(void)
{
	running_pid = 0;
	for (size_t i = 0; i < ARRAY_LENGTH(watched_signals); i++)
		sigaction(watched_signals[i], &inherited_actions[i], NULL);
}

size_t process_raise_descriptor_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	if (!inherited_descriptors.rlim_max)
		inherited_descriptors = limit;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur;
}

static int become_program(const struct process_spec *spec)
{
	int rc;

	if (spec->discard_input && !freopen("/dev/null", "r", stdin))
		return -errno;
	if (spec->discard_output) {
		/* Not /dev/null, on seeing which grep and others skip their work. */
		int sink_fd = open("/dev/zero", O_WRONLY | O_CLOEXEC);

		if (sink_fd < 0 || dup2(sink_fd, STDOUT_FILENO) < 0 ||
		    dup2(sink_fd, STDERR_FILENO) < 0)
			return -errno;
	}
	if (inherited_descriptors.rlim_max)
		setrlimit(RLIMIT_NOFILE, &inherited_descriptors);
	rc = spec->prepare ? spec->prepare(spec->context) : 0;
	if (rc < 0)
		return rc;
	execvp(spec->path, spec->argv);
	return -errno;
}

int process_start(const struct process_spec *spec, struct process *process, struct error *err)
{
	int gate[2];
	char go;

	progress_clear();
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0)
		return error_from_errno(err, "cannot start '%s'", spec->path);
	*process = (struct process){ .pid = fork(), .gate_fd = gate[0] };
	if (process->pid < 0) {
		int rc = error_from_errno(err, "cannot start '%s'", spec->path);

		close(gate[0]);
		close(gate[1]);
		return rc;
	}
	if (process->pid == 0) {
		close(gate[0]);
		if (TEMP_FAILURE_RETRY(read(gate[1], &go, 1)) == 1) {
			int rc = become_program(spec);

			send(gate[1], &rc, sizeof(rc), MSG_NOSIGNAL);
		}
		_exit(126);
	}
	close(gate[1]);
	watch_signals(process->pid);
	return 0;
}

/* How long the process's first thread has been ready but without a CPU; 0 if that is not known. */
static double queued_seconds_of(pid_t pid)
{
	char *path = text_format("/proc/%d/schedstat", pid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[SCHEDSTAT_BYTES] = "";
	const char *second_field;

	free(path);
	if (fd < 0)
		return 0;
	second_field = read(fd, text, sizeof(text) - 1) > 0 ? strchr(text, ' ') : NULL;
	close(fd);
	return second_field ? 1e-9 * strtod(second_field, NULL) : 0;
}

int process_release(struct process *process, struct error *err)
{
	int rc = 0;

	process->queued_seconds = queued_seconds_of(getpid());
	process->started_seconds = clock_seconds();
	send(process->gate_fd, "", 1, MSG_NOSIGNAL);
	if (TEMP_FAILURE_RETRY(read(process->gate_fd, &rc, sizeof(rc))) != sizeof(rc)) {
		close(process->gate_fd);
		return 0;
	}
	process_abandon(process);
	/* The kernel says "no such file" also of the interpreter that a file names. */
	return error_set(err, ENOEXEC, "cannot execute the program: %s",
			 rc == -ENOENT ? "it or its interpreter is missing; check its #! line, and "
					 "that no carriage return ends it" :
					 strerror(-rc));
}

void process_abandon(struct process *process)
{
	close(process->gate_fd);
	TEMP_FAILURE_RETRY(waitpid(process->pid, NULL, 0));
	unwatch_signals();
}

static double seconds_of(struct timeval time)
{
	return (double)time.tv_sec + 1e-6 * (double)time.tv_usec;
}

/* Its schedule can be read only until it is reaped. */
static void reap(struct process *process, struct process_end *end)
{
	struct rusage usage = { 0 };
	int wait_status = 0;

	*end = (struct process_end){ .clock_seconds =
					     ended_seconds > 0 ? ended_seconds : clock_seconds() };
	end->queued_seconds = queued_seconds_of(process->pid) + queued_seconds_of(getpid()) -
			      process->queued_seconds;
	TEMP_FAILURE_RETRY(wait4(process->pid, &wait_status, 0, &usage));
	end->signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
	end->interrupted = interrupted;
	end->preemptions = usage.ru_nivcsw;
	end->user_seconds = seconds_of(usage.ru_utime);
	end->system_seconds = seconds_of(usage.ru_stime);
	end->peak_bytes = (uint64_t)usage.ru_maxrss << 10;
	end->seconds = end->clock_seconds - process->started_seconds;
	end->status = end->signal ? 128 + end->signal : WEXITSTATUS(wait_status);
	unwatch_signals();
}

/* A child that someone else has reaped has ended too. */
static bool has_ended(pid_t pid, int flags)
{
	siginfo_t info = { 0 };

	return TEMP_FAILURE_RETRY(waitid(P_PID, pid, &info, WEXITED | WNOWAIT | flags)) < 0 ||
	       info.si_pid;
}

bool process_wait(struct process *process, double timeout_seconds, struct process_end *end)
{
	double deadline = clock_seconds() + timeout_seconds;
	int flags = timeout_seconds < 0 ? 0 : WNOHANG;
	sigset_t child_signal;
	sigset_t previous;
	bool ended;

	sigemptyset(&child_signal);
	sigaddset(&child_signal, SIGCHLD);
	pthread_sigmask(SIG_BLOCK, &child_signal, &previous);
	while (!(ended = has_ended(process->pid, flags))) {
		double left = deadline - clock_seconds();
		struct timespec pause = { (time_t)left, (long)(fmod(left, 1) * 1e9) };

		if (left <= 0)
			break;
		sigtimedwait(&child_signal, NULL, &pause);
	}
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	if (ended)
		reap(process, end);
	return ended;
}
