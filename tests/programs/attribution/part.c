/* Built more than once: a function NAME, whose static kernel() does FLOPS additions. */
static __attribute__((noipa)) double kernel(long count)
{
	volatile double sum = 0;

	for (long i = 0; i < count; i++)
		sum += 1;
	return sum;
}

int NAME(void);

int NAME(void)
{
	return kernel(FLOPS) != FLOPS;
}
