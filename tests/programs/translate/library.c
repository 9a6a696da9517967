/* A library to load and unload, whose one function does one FLOP. */
#ifndef NUMBER
#define NUMBER 0
#endif

int number(void);

int number(void)
{
	__asm__ volatile("addsd %%xmm0, %%xmm0" : : : "xmm0");
	return NUMBER;
}
