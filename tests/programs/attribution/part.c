/* Built more than once: a function NAME, whose static kernel() does FLOPS additions. */
#ifndef FLOPS
#define FLOPS 1
#endif

static __attribute__((noinline, used)) double kernel(long count)
{
	volatile double sum = 0;

	for (long i = 0; i < count; i++)
		sum += 1;
	return sum;
}

int NAME(void);

int NAME(void)
{
	volatile long count = FLOPS;

	return kernel(count) != FLOPS;
}
