/* The handler behind interrupt.h. */
#include "base/interrupt.h"

#include "base/memory.h"

static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
static struct sigaction earlier[ARRAY_LENGTH(numbers)];

volatile sig_atomic_t interrupt_signal;

static void on_interrupt(int number)
{
	interrupt_signal = number;
}

void interrupt_catch(void)
{
	const struct sigaction action = { .sa_handler = on_interrupt };

	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
		if (sigaction(numbers[i], NULL, &earlier[i]) == 0 &&
		    earlier[i].sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
}

void interrupt_release(void)
{
	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
		sigaction(numbers[i], &earlier[i], NULL);
}
