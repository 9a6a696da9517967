/* Tells a signal that went to our whole process group from one that went to us alone, which
 * siginfo_t does not. A helper in the group blocks all signals, so that those of the first kind
 * stay pending there. Linux signals a group's newest member first, so it has them before we do. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Not ours, or `pkill hwassay` would look like a signal to the group. */
#define WITNESS_NAME "signal-witness"

enum witness_answer { WITNESS_ABSENT, WITNESS_GOT_IT, WITNESS_MISSED_IT };

/* As the helper reads it from its standard input, a socket. It replies with one byte. */
struct witness_question {
	int signal;
	pid_t sender;
};

/* Starts the helper, unless that has been tried. It lasts until we exit. */
void witness_start(void);

/* For a signal handler. The helper forgets the signal. */
enum witness_answer witness_ask(struct witness_question question);
