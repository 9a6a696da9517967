#include "platform/host/task.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/secret.h"
#include "base/text.h"
#include "platform/host/sysfs.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	FIELD_PARENT = 4,
	FIELD_FLAGS = 9,
	FIELD_USER_TICKS = 14,
	FIELD_SYSTEM_TICKS = 15,
	FIELD_CHILDREN_USER_TICKS = 16,
	FIELD_CHILDREN_SYSTEM_TICKS = 17,
	FIELD_THREADS = 20,
	FIELD_START_TICKS = 22,
	FIELD_CODE_START = 26,
	FIELD_CODE_END = 27,
	FIELD_STACK_START = 28,
	FIELD_CPU = 39,
	FIELD_COUNT,
};

#define FLAG_KERNEL_THREAD 0x00200000 /* PF_KTHREAD of linux/sched.h */
#define ARGUMENTS_LIMIT_BYTES 256
#define ARGUMENTS_READ_BYTES 4096

bool task_exists(pid_t tid)
{
	return kill(tid, 0) == 0 || errno == EPERM;
}

static double seconds_of(uint64_t ticks)
{
	return (double)ticks / (double)sysconf(_SC_CLK_TCK);
}

/* The name lies in parentheses, and may hold more of them. */
static bool parse_status(char *text, struct task_status *status, uint64_t fields[FIELD_COUNT])
{
	const char *name = strchr(text, '(');
	char *next = strrchr(text, ')');

	if (!name || !next || strlen(next) < 4)
		return false;
	snprintf(status->name, sizeof(status->name), "%.*s", (int)(next - name - 1), name + 1);
	status->state = next[2];
	next += 3;
	for (int i = FIELD_PARENT; i < FIELD_COUNT; i++)
		fields[i] = strtoull(next, &next, 10);
	status->parent = (pid_t)fields[FIELD_PARENT];
	status->process_threads = fields[FIELD_THREADS];
	status->is_kernel_thread = fields[FIELD_FLAGS] & FLAG_KERNEL_THREAD;
	status->cpu_seconds = seconds_of(fields[FIELD_USER_TICKS] + fields[FIELD_SYSTEM_TICKS]);
	status->user_seconds = seconds_of(fields[FIELD_USER_TICKS]);
	status->start_ticks = fields[FIELD_START_TICKS];
	status->layout = fields[FIELD_CODE_START] ^ fields[FIELD_CODE_END] << 16 ^
			 fields[FIELD_STACK_START] << 8;
	status->cpu = fields[FIELD_CPU];
	return true;
}

bool task_read_status(pid_t pid, pid_t tid, struct task_status *status)
{
	uint64_t fields[FIELD_COUNT];
	char *text = NULL;
	bool found = sysfs_read(sysfs_root(), &text, "proc/%d/task/%d/stat", pid, tid) == 0 &&
		     parse_status(text, status, fields);

	free(text);
	return found;
}

bool task_is_alive(pid_t pid)
{
	struct task_status status;

	return task_read_status(pid, pid, &status) &&
	       (status.state != 'Z' || status.process_threads > 1);
}

bool task_read_owner(pid_t tid, pid_t *pid, uid_t *uid)
{
	const char *group = NULL;
	char *users = NULL;
	char *text = NULL;

	if (sysfs_read(sysfs_root(), &text, "proc/%d/status", tid) == 0) {
		group = strstr(text, "\nTgid:");
		users = strstr(text, "\nUid:");
	}
	if (group && users) {
		*pid = (pid_t)strtol(group + strlen("\nTgid:"), NULL, 10);
		strtoul(users + strlen("\nUid:"), &users, 10);
		*uid = strtoul(users, NULL, 10);
	}
	free(text);
	return group && users;
}

int task_find_process(pid_t tid, pid_t *pid, uid_t *uid, struct error *err)
{
	if (!task_read_owner(tid, pid, uid))
		return error_set(err, EINVAL, "there is no process %d", tid);
	return task_is_alive(*pid) ? 0 : error_set(err, EINVAL, "process %d has ended", *pid);
}

double task_process_seconds(pid_t pid)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) < 0)
		return NAN;
	return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

bool task_read_cpu_time(pid_t pid, struct task_cpu_time *used)
{
	uint64_t fields[FIELD_COUNT];
	struct task_status status;
	char *text = NULL;
	bool found = sysfs_read(sysfs_root(), &text, "proc/%d/stat", pid) == 0 &&
		     parse_status(text, &status, fields);

	free(text);
	if (!found)
		return false;
	used->user_seconds =
		seconds_of(fields[FIELD_USER_TICKS] + fields[FIELD_CHILDREN_USER_TICKS]);
	used->system_seconds =
		seconds_of(fields[FIELD_SYSTEM_TICKS] + fields[FIELD_CHILDREN_SYSTEM_TICKS]);
	return true;
}

double task_system_seconds(pid_t pid)
{
	struct task_cpu_time used;

	return task_read_cpu_time(pid, &used) ? used.system_seconds : NAN;
}

double task_others_seconds(void)
{
	double ticks = NAN;
	char *text = NULL;

	/* Its first line starts with the ticks in user code, at a lower priority, and in the
	 * kernel. */
	if (sysfs_read(sysfs_root(), &text, "proc/stat") == 0 && text_starts_with(text, "cpu ")) {
		char *next = text + strlen("cpu ");

		ticks = strtod(next, &next);
		ticks += strtod(next, &next);
		ticks += strtod(next, &next);
	}
	free(text);
	return ticks / (double)sysconf(_SC_CLK_TCK) - clock_seconds_of(CLOCK_PROCESS_CPUTIME_ID);
}

/* Takes over the words. */
static char *join_words(char **words, size_t count)
{
	char *line = text_copy("");

	for (size_t i = 0; i < count; i++) {
		if (strlen(line) < ARGUMENTS_LIMIT_BYTES)
			text_append(&line, "%s%s", i ? " " : "", words[i]);
		free(words[i]);
	}
	free(words);
	line[strnlen(line, ARGUMENTS_LIMIT_BYTES)] = '\0';
	return line;
}

/* "NSpid:	4711	7" lists its ids from our namespace inwards. */
pid_t task_own_id(pid_t tid)
{
	char *text = NULL;
	char *ids = NULL;

	if (sysfs_read(sysfs_root(), &text, "proc/%d/status", tid) == 0)
		ids = strstr(text, "\nNSpid:\t");
	if (ids) {
		ids[1 + strcspn(ids + 1, "\n")] = '\0';
		tid = (pid_t)strtol(strrchr(ids, '\t'), NULL, 10);
	}
	free(text);
	return tid;
}

/* Masked before it is joined and cut, which both hide where a secret ends. */
char *task_read_arguments(pid_t pid)
{
	char bytes[ARGUMENTS_READ_BYTES + 1] = "";
	char *path = text_format("/proc/%d/cmdline", pid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size_bytes = fd < 0 ? 0 : read(fd, bytes, ARGUMENTS_READ_BYTES);
	char **words = NULL;
	size_t count = 0;

	if (fd >= 0)
		close(fd);
	free(path);
	/* A process that has rewritten its command line pads it with zeroes. */
	while (size_bytes > 0 && !bytes[size_bytes - 1])
		size_bytes--;
	for (ssize_t at = 0; at < size_bytes; at += (ssize_t)strlen(bytes + at) + 1)
		*ARRAY_APPEND(words, count) = text_copy(bytes + at);
	secret_mask_words(words, count);
	return count ? join_words(words, count) : NULL;
}

double task_started_seconds(const struct task_status *status)
{
	return clock_seconds_of(CLOCK_REALTIME) - clock_seconds_of(CLOCK_BOOTTIME) +
	       seconds_of(status->start_ticks);
}

bool task_began_with_variable(pid_t pid, const char *name, const char *value)
{
	char *path = text_format("/proc/%d/environ", pid);
	char *wanted = text_format("%s=%s", name, value);
	FILE *file = fopen(path, "re");
	char *entry = NULL;
	size_t capacity = 0;
	bool found = false;

	while (file && !found && getdelim(&entry, &capacity, '\0', file) > 0)
		found = text_equal(entry, wanted);
	if (file)
		fclose(file);
	free(entry);
	free(wanted);
	free(path);
	return found;
}

int task_open_memory(pid_t tid)
{
	char *path = text_format("/proc/%d/mem", tid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	free(path);
	return fd;
}

static struct task_ids list_numbers(const char *path)
{
	struct task_ids found = { 0 };
	DIR *folder = opendir(path);
	const struct dirent *entry;

	while (folder && (entry = readdir(folder))) {
		pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

		if (id > 0)
			*ARRAY_APPEND(found.ids, found.count) = id;
	}
	if (folder)
		closedir(folder);
	return found;
}

struct task_ids task_list_processes(void)
{
	return list_numbers("/proc");
}

struct task_ids task_list_threads(pid_t pid)
{
	char *path = text_format("/proc/%d/task", pid);
	struct task_ids threads = list_numbers(path);

	free(path);
	return threads;
}
