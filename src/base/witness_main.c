/* hwassay-witness: the helper of witness.h. It starts with every signal blocked. */
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/witness.h"

static bool take_signal(struct witness_question question)
{
	siginfo_t info;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, question.signal);
	return sigtimedwait(&set, &info, &(struct timespec){ 0 }) > 0 &&
	       info.si_pid == question.sender;
}

int main(void)
{
	struct witness_question question;

	prctl(PR_SET_NAME, WITNESS_NAME);
	while (read(STDIN_FILENO, &question, sizeof(question)) == sizeof(question)) {
		unsigned char answer = take_signal(question) ? WITNESS_GOT_IT : WITNESS_MISSED_IT;

		if (write(STDIN_FILENO, &answer, sizeof(answer)) < 0)
			break;
	}
	return 0;
}
