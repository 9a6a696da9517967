/* Each place that a call returns to gets a pad, and so many make the lookup table start afresh. */
#include "cases.h"

static APART __attribute__((used)) void add(void)
{
	__asm__ volatile("addsd %%xmm0, %%xmm0" : : : "xmm0");
}

static void calls_from_many_places(void)
{
	for (int round = 0; round < 2; round++)
		__asm__ volatile(".rept 150000\ncall add\n.endr" : : : "xmm0", "cc", "memory");
}

RUN_CASES(CASE(calls_from_many_places))
