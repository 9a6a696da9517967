/* hwassay-known-work KERNEL AMOUNT WORKING_SET_BYTES: does exactly that many FLOPs, instructions,
 * cycles, branches, accesses or bytes, inside the marker region "kernel". Both are powers of two.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/hwassay.h"

#define LINE_WORDS 8
#define TEXT(number) #number
#define REPEAT(count, instruction) ".rept " TEXT(count) "\n" instruction "\n.endr"
#define EIGHT(statement) \
	statement statement statement statement statement statement statement statement

#ifdef __x86_64__
#define IN_VECTOR "+v"
#define ADD "add %1, %0"
#else
#define IN_VECTOR "+w"
#define ADD "add %0, %0, %1"
#endif

/* The compiler must assume that it changes the value, and so can't fold the work away. */
#define HIDE(value, place) __asm__ volatile("" : place(value))

struct work {
	uint64_t amount;
	volatile uint64_t *words;
	size_t word_count;
};

/* A multiplication and an addition, fused or not, are two FLOPs a lane. */
#define ARITHMETIC(name, element, attribute, target)                                       \
	target static void name(const struct work *work)                                   \
	{                                                                                  \
		element attribute sum = { 0 }, factor = { 0 }, term = { 0 };               \
		const uint64_t flops = sizeof(sum) / sizeof(element) * 2 * 8;              \
                                                                                           \
		HIDE(factor, IN_VECTOR);                                                   \
		HIDE(term, IN_VECTOR);                                                     \
		for (uint64_t left = work->amount; left; left -= flops) {                  \
			EIGHT(sum = term; HIDE(sum, IN_VECTOR); sum = sum * factor + term; \
			      HIDE(sum, IN_VECTOR);)                                       \
		}                                                                          \
	}
#define VECTOR(bytes) __attribute__((vector_size(bytes)))

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and attributes */
ARITHMETIC(fp64_scalar, double, , )
ARITHMETIC(fp32_scalar, float, , )
ARITHMETIC(fp64_128, double, VECTOR(16), )
ARITHMETIC(fp32_128, float, VECTOR(16), )
#ifdef __x86_64__
ARITHMETIC(fp64_256, double, VECTOR(32), __attribute__((target("avx,fma"))))
ARITHMETIC(fp32_256, float, VECTOR(32), __attribute__((target("avx,fma"))))
ARITHMETIC(fp64_512, double, VECTOR(64), __attribute__((target("avx512f"))))
ARITHMETIC(fp32_512, float, VECTOR(64), __attribute__((target("avx512f"))))
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

static void nops(const struct work *work)
{
	/* The loop's own two instructions complete the 1024. */
	for (uint64_t left = work->amount / 1024; left; left--)
		__asm__ volatile(REPEAT(1022, "nop"));
}

static void chain(const struct work *work)
{
	uint64_t sum = 0;

	for (uint64_t left = work->amount / 256; left; left--)
		__asm__ volatile(REPEAT(256, ADD) : "+&r"(sum) : "r"(left) : "cc");
}

static void branches(const struct work *work)
{
	for (uint64_t left = work->amount; left; left--)
		HIDE(left, "+r");
}

/* A linear congruential generator with Knuth's constants for MMIX. Its high bits are random. */
static uint64_t next_random(uint64_t state)
{
	return state * 6364136223846793005U + 1442695040888963407U;
}

static void random_branches(const struct work *work)
{
	uint64_t state = 0;

	for (uint64_t left = work->amount; left; left--) {
		state = next_random(state);
		if (state >> 63)
			__asm__ volatile("nop");
	}
}

static void divisions(const struct work *work)
{
	double divisor = 1.1;

	for (uint64_t left = work->amount; left; left--) {
		double quotient;

		HIDE(divisor, IN_VECTOR);
		quotient = 3.3 / divisor;
		HIDE(quotient, IN_VECTOR);
	}
}

/* That generator's low bits visit every line of the working set in one cycle. */
static void chase(const struct work *work)
{
	volatile uint64_t *words = work->words;
	size_t lines = work->word_count / LINE_WORDS;
	uint64_t at = 0;

	for (size_t i = 0; i < lines; i++)
		words[i * LINE_WORDS] = next_random(i) % lines * LINE_WORDS;
	for (uint64_t left = work->amount; left; left--)
		at = words[at];
}

static void loads(const struct work *work)
{
	volatile uint64_t *word = work->words;

	for (uint64_t left = work->amount / 8; left; left--) {
		EIGHT((void)*word;)
	}
}

static void stores(const struct work *work)
{
	volatile uint64_t *word = work->words;

	for (uint64_t left = work->amount / 8; left; left--) {
		EIGHT(*word = left;)
	}
}

/* The streams touch one word of each 64-byte line, which moves all of it. */
static void read_lines(const struct work *work)
{
	volatile uint64_t *words = work->words;
	size_t count = work->word_count;

	for (uint64_t left = work->amount; left; left -= 8 * count)
		for (size_t i = 0; i < count; i += LINE_WORDS)
			(void)words[i];
}

static void update(const struct work *work)
{
	volatile uint64_t *words = work->words;
	size_t count = work->word_count;

	for (uint64_t left = work->amount; left; left -= 16 * count)
		for (size_t i = 0; i < count; i += LINE_WORDS)
			words[i] += 1;
}

/* Three arrays of half the working set each, written whole as a real triad does. */
static void triad(const struct work *work)
{
	volatile uint64_t *words = work->words;
	size_t count = work->word_count / 2;

	for (uint64_t left = work->amount; left; left -= 32 * count)
		for (size_t i = 0; i < count; i++)
			words[i] = words[count + i] + 3 * words[2 * count + i];
}

static const struct {
	const char *name;
	void (*run)(const struct work *work);
} kernels[] = {
	{ "fp64-scalar", fp64_scalar },
	{ "fp32-scalar", fp32_scalar },
	{ "fp64-128", fp64_128 },
	{ "fp32-128", fp32_128 },
#ifdef __x86_64__
	{ "fp64-256", fp64_256 },
	{ "fp32-256", fp32_256 },
	{ "fp64-512", fp64_512 },
	{ "fp32-512", fp32_512 },
#endif
	{ "nops", nops },
	{ "chain", chain },
	{ "branches", branches },
	{ "random-branches", random_branches },
	{ "divisions", divisions },
	{ "chase", chase },
	{ "loads", loads },
	{ "stores", stores },
	{ "read", read_lines },
	{ "update", update },
	{ "triad", triad },
};

static int run(void (*kernel)(const struct work *work), uint64_t amount, size_t set_bytes)
{
	size_t mapped_bytes = kernel == triad ? set_bytes / 2 * 3 : set_bytes;
	void *memory = mmap(NULL, mapped_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
	struct work work = { amount, memory, set_bytes / sizeof(uint64_t) };

	if (memory == MAP_FAILED)
		return EXIT_FAILURE;
	madvise(memory, mapped_bytes, MADV_HUGEPAGE);
	memset(memory, 1, mapped_bytes);
	/* Leaves no line dirty from the filling. */
	for (size_t i = 0; i < mapped_bytes / sizeof(uint64_t); i += LINE_WORDS)
		(void)work.words[i];
	hwassay_begin("kernel");
	kernel(&work);
	hwassay_end("kernel");
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	uint64_t amount = argc == 4 ? strtoull(argv[2], NULL, 10) : 0;
	uint64_t set_bytes = argc == 4 ? strtoull(argv[3], NULL, 10) : 0;
	int is_sound = set_bytes >= 1024 && amount >= 2 * set_bytes && !(amount & (amount - 1)) &&
		       !(set_bytes & (set_bytes - 1));

	for (size_t i = 0; is_sound && i < sizeof(kernels) / sizeof(*kernels); i++)
		if (strcmp(kernels[i].name, argv[1]) == 0)
			return run(kernels[i].run, amount, set_bytes);
	fputs("This program is run by 'hwassay check --counters'.\n", stderr);
	return 2;
}
