#include "usage/sample/trace_helper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "usage/sample/trace_sampler.h"

#define PIPE_BYTES (1 << 20)

/* The sampler's events have no text, and one is small enough to be written whole or not at all. */
static void send_event(const struct sample_event *event, void *fd)
{
	ssize_t ignored = write(*(int *)fd, event, sizeof(*event));

	(void)ignored;
}

static bool has_reader(int fd)
{
	struct pollfd end = { .fd = fd };

	return poll(&end, 1, 0) != 1;
}

static void serve(int fd, const pid_t *pids, size_t count, double hertz)
{
	struct trace_sampler *sampler = trace_sampler_open(hertz, 0, send_event, &fd);
	struct error err;

	setsid();
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	for (size_t i = 0; i < count; i++)
		trace_sampler_add(sampler, pids[i], &err);
	while (has_reader(fd) && trace_sampler_step(sampler))
		continue;
	trace_sampler_close(sampler);
}

int trace_helper_start(struct trace_helper *helper, const pid_t *pids, size_t count, double hertz,
		       struct error *err)
{
	int ends[2];
	int rc = 0;

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return error_from_errno(err, "cannot start the ptrace sampler");
	fcntl(ends[1], F_SETPIPE_SZ, PIPE_BYTES);
	*helper = (struct trace_helper){ fork(), ends[0] };
	if (helper->pid == 0) {
		close(ends[0]);
		serve(ends[1], pids, count, hertz);
		_exit(0);
	}
	if (helper->pid < 0) {
		rc = error_from_errno(err, "cannot start the ptrace sampler");
		close(ends[0]);
	}
	close(ends[1]);
	return rc;
}

bool trace_helper_drain(struct trace_helper *helper, sample_event_listener *listener, void *context)
{
	struct sample_event events[64];
	ssize_t size_bytes;

	while ((size_bytes = read(helper->fd, events, sizeof(events))) > 0)
		for (size_t i = 0; i < size_bytes / sizeof(*events); i++)
			listener(&events[i], context);
	return size_bytes < 0;
}

void trace_helper_stop(struct trace_helper *helper)
{
	if (helper->pid <= 0)
		return;
	close(helper->fd);
	TEMP_FAILURE_RETRY(waitpid(helper->pid, NULL, 0));
}
