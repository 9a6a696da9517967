/* Starts hwassay-witness, and questions it. */
#include "base/witness.h"

#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

/* It may have been stopped. */
#define PATIENCE_SECONDS 1

static pid_t witness_pid;
static volatile sig_atomic_t witness_fd = -1;

/* Or it would stay a zombie in a container that has no init. */
static void reap(void)
{
	if (waitpid(witness_pid, NULL, WNOHANG) != 0)
		return;
	kill(witness_pid, SIGKILL);
	waitpid(witness_pid, NULL, 0);
}

static bool spawn(const char *path, int input_fd)
{
	char *const argv[] = { WITNESS_NAME, NULL };
	char *const no_variables[] = { NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all;
	int failure;

	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawnattr_setsigmask(&attributes, &all);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO);
	failure = posix_spawn(&witness_pid, path, &actions, &attributes, argv, no_variables);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return !failure;
}

void witness_start(void)
{
	static const struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
	static bool was_tried;
	struct error ignored;
	char *path = NULL;
	int ends[2];

	if (was_tried)
		return;
	was_tried = true;
	if (file_companion_path("hwassay-witness", &path, &ignored) == 0 &&
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0) {
		setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
		if (spawn(path, ends[1]) && atexit(reap) == 0)
			witness_fd = ends[0];
		else
			close(ends[0]);
		close(ends[1]);
	}
	free(path);
}

enum witness_answer witness_ask(struct witness_question question)
{
	unsigned char answer;

	if (witness_fd < 0)
		return WITNESS_ABSENT;
	if (send(witness_fd, &question, sizeof(question), MSG_NOSIGNAL) > 0 &&
	    recv(witness_fd, &answer, sizeof(answer), 0) > 0)
		return answer;
	/* A late answer would be taken for that to the next question. */
	close(witness_fd);
	witness_fd = -1;
	return WITNESS_ABSENT;
}
