/* With --gc-sections, the lines of unused() stay at address 0, and reach over those of hot(). */
#define TEN(code) code code code code code code code code code code

static volatile double sum;

static void __attribute__((noinline)) hot(void)
{
	/* clang-format off */
	for (long i = 0; i < 50000000; i++) sum = sum * 0.5 + 1; /* the hot line */
	/* clang-format on */
}

/* Each instruction of one byte has a row of its own. */
void unused(void);
void unused(void)
{
	TEN(TEN(TEN(TEN(__asm__ volatile("nop");))))
}

int main(void)
{
	hot();
	return 0;
}
