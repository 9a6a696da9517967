/* Every streaming kernel, written once. The build compiles this for each instruction set and
 * precision, defining what vector.h asks for and:
 *
 *   SET      the name of the `struct stream_set` to define
 *   FUSED    1 if the compiler contracts multiplies and adds
 *   PARTIAL  1 to leave out the kernels that don't both multiply and add */
#include "limits/cpu/kernels/stream.h"
#include "limits/cpu/kernels/vector.h"

#define LINE_BYTES 64
#define TAIL_VECTORS 4 /* of the widest kind, one granule */
#define SUMS 8
#define PEAK_SUMS (FUSED ? 10 : 8) /* more would not fit in sixteen registers */
#define MOST_SUMS 14		   /* where the only operands are s and a */
#define HAS_AMD_KERNELS (FUSED && VECTOR_BYTES >= 32 && ELEMENT_BYTES == 8)

#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 128")
#endif

struct shape {
	enum stream_kernel_id kernel;
	enum stream_stores stores;
	unsigned arrays;
	unsigned parts;
	unsigned prefetch_bytes;
	unsigned vectors;
};

struct state {
	char *at[STREAM_MOST_ARRAYS];
	vector s;
	vector sums[MOST_SUMS];
};

/* The instruction counts are those of LIKWID's peakflops kernels: see stream_flops(). */
INLINE void add_many_products(struct state *state, vector a, unsigned turn)
{
	const unsigned products = FUSED ? 15 : VECTOR_BYTES < 32 ? 8 : 7;
	const unsigned terms = FUSED ? 15 : 8;

	UNROLLED
	for (unsigned i = 0; i < terms; i++) {
		vector *sum = &state->sums[(turn * terms + i) % PEAK_SUMS];

		/* Opaque, or the compiler would share the products, or put off the adds and spill.
		 */
		a = vector_opaque(a);
		*sum = vector_opaque(i < products ? *sum + state->s * a : *sum + a);
	}
}

#if HAS_AMD_KERNELS
/* So many instructions of a kind for each vector, spread over so many sums to hide the latency. */
struct chains {
	unsigned steps, sums;
};

/* Few registers are spare: a compiler that may load early or choose a destination spills a sum. */
INLINE void add_products_and_terms(struct state *state, const vector *from, unsigned turn,
				   struct chains products, struct chains terms)
{
	vector *term_sums = state->sums + products.sums;
	vector a;

	__asm__ volatile("vmovupd %1, %0" : "=v"(a) : "m"(*from));
	UNROLLED
	for (unsigned i = 0; i < products.steps; i++) {
		unsigned product = turn * products.steps + i;
		unsigned term = product * terms.steps / products.steps;

		__asm__ volatile("vfmadd231pd %2, %1, %0"
				 : "+v"(state->sums[product % products.sums])
				 : "v"(state->s), "v"(a));
		if (i * terms.steps % products.steps == 0)
			__asm__ volatile("vaddpd %1, %0, %0"
					 : "+v"(term_sums[term % terms.sums])
					 : "v"(a));
	}
}
#endif

/* One vector of the kernel. `turn` spreads a reduction over independent sums. */
INLINE void step(struct shape shape, struct state *state, size_t offset, unsigned turn)
{
	vector *a = (vector *)(state->at[0] + offset);
	const vector *b = (vector *)(state->at[1] + offset);
	const vector *c = (vector *)(state->at[2] + offset);
	const vector *d = (vector *)(state->at[3] + offset);
	vector result = state->s;

	switch (shape.kernel) {
	case STREAM_LOAD:
		state->sums[0] = vector_opaque(*a);
		return;
	case STREAM_SUM:
		state->sums[turn % SUMS] += *a;
		return;
	case STREAM_DOT:
		state->sums[turn % SUMS] += *a * *b;
		return;
	case STREAM_PEAKFLOPS:
		add_many_products(state, *a, turn);
		return;
#if HAS_AMD_KERNELS
	case STREAM_PEAK_FMA_ADD:
		add_products_and_terms(state, a, turn, (struct chains){ 15, 8 },
				       (struct chains){ 15, 6 });
		return;
	case STREAM_PEAK_FMA_ADD_ZEN2:
		add_products_and_terms(state, a, turn, (struct chains){ 8, 8 },
				       (struct chains){ 4, 4 });
		return;
#endif
	case STREAM_COPY:
		result = vector_opaque(*b);
		break;
	case STREAM_SCALE:
		result = state->s * *b;
		break;
	case STREAM_ADD:
		result = *b + *c;
		break;
	case STREAM_UPDATE:
		result = -*a;
		break;
	case STREAM_DAXPY:
		result = *a + state->s * *b;
		break;
	case STREAM_TRIAD:
		result = *b + state->s * *c;
		break;
	case STREAM_TRIAD4:
		result = *b + *c * *d;
		break;
	default:
		break;
	}
	if (shape.stores == STORES_NON_TEMPORAL)
		vector_store_non_temporal(a, result);
	else
		*(volatile vector *)a = result;
}

/* Into L2, which can have more misses in flight than L1. */
INLINE void prefetch(struct shape shape, const struct state *state, size_t offset)
{
	UNROLLED
	for (unsigned i = 0; i < STREAM_MOST_ARRAYS; i++)
		if (i < shape.arrays && (i > 0 || shape.stores == STORES_ORDINARY))
			__builtin_prefetch(state->at[i] + offset + shape.prefetch_bytes, 0, 2);
}

/* Hiding the pointers keeps the compiler from indexed addresses, which cost Intel cores a slot. */
INLINE void advance(struct shape shape, struct state *state, ptrdiff_t bytes)
{
	UNROLLED
	for (unsigned i = 0; i < STREAM_MOST_ARRAYS; i++) {
		if (i < shape.arrays) {
			char *next = state->at[i] + bytes;

			__asm__("" : "+r"(next));
			state->at[i] = next;
		}
	}
}

INLINE void one_pass(struct shape shape, struct state *state, size_t bytes)
{
	const bool is_plain = shape.parts == 1 && !shape.prefetch_bytes;
	const unsigned in_line = LINE_BYTES / sizeof(vector);
	const unsigned wanted = shape.vectors / shape.parts;
	const unsigned run = shape.parts > 1 && wanted < in_line ? in_line : wanted;
	const size_t run_bytes = run * sizeof(vector);
	/* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a shape has 1 to 4 parts */
	const size_t part_bytes = bytes / (shape.parts * run_bytes) * run_bytes;
	const char *part_end = state->at[0] + part_bytes, *end = state->at[0] + bytes;

	while (state->at[0] != part_end) {
		UNROLLED
		for (unsigned i = 0; i < shape.parts * run; i++) {
			size_t offset = i % run * sizeof(vector);

			if (i > 0 && offset == 0)
				advance(shape, state, (ptrdiff_t)part_bytes);
			if (shape.prefetch_bytes && i % in_line == 0)
				prefetch(shape, state, offset);
			step(shape, state, offset, i);
		}
		advance(shape, state, (ptrdiff_t)(run_bytes - (shape.parts - 1) * part_bytes));
	}
	if (!is_plain && STREAM_GRANULE_BYTES % (shape.parts * run_bytes) == 0)
		return;
	advance(shape, state, (shape.parts - 1) * part_bytes);
	if (__builtin_expect(state->at[0] == end, 1))
		return;
	while ((size_t)(end - state->at[0]) >= TAIL_VECTORS * sizeof(vector)) {
		UNROLLED
		for (unsigned i = 0; i < TAIL_VECTORS; i++)
			step(shape, state, i * sizeof(vector), i);
		advance(shape, state, TAIL_VECTORS * sizeof(vector));
	}
	while (is_plain && state->at[0] != end) {
		step(shape, state, 0, 0);
		advance(shape, state, sizeof(vector));
	}
}

static double add_lanes(const vector *sums, unsigned count)
{
	double total = 0;

	for (unsigned i = 0; i < count * LANES; i++)
		total += vector_lane(sums[i / LANES], i % LANES);
	return total;
}

INLINE double outcome(struct shape shape, const struct state *state)
{
	const unsigned count = shape.kernel > STREAM_PEAKFLOPS	? MOST_SUMS :
			       shape.kernel == STREAM_PEAKFLOPS ? PEAK_SUMS :
								  SUMS;
	vector sums[MOST_SUMS];

	if (shape.kernel == STREAM_LOAD)
		return vector_lane(state->sums[0], LANES - 1);
	if (shape.kernel != STREAM_SUM && shape.kernel != STREAM_DOT &&
	    shape.kernel < STREAM_PEAKFLOPS)
		return 0;
	/* A copy, so that the sums themselves can stay in registers. */
	UNROLLED
	for (unsigned i = 0; i < count; i++)
		sums[i] = state->sums[i];
	return add_lanes(sums, count);
}

INLINE double many_passes(struct shape shape, const struct stream_arrays *arrays, uint64_t passes)
{
	const struct stream_arrays own = *arrays;
	struct state state;

	state.s = vector_opaque((vector){ 0 } + STREAM_SCALAR);
	UNROLLED
	for (unsigned i = 0; i < MOST_SUMS; i++)
		state.sums[i] = (vector){ 0 };
	for (; passes; passes--) {
		UNROLLED
		for (unsigned i = 0; i < STREAM_MOST_ARRAYS; i++)
			state.at[i] = own.start[i];
		one_pass(shape, &state, own.bytes);
		__asm__ volatile("" : : : "memory");
	}
	if (shape.stores == STORES_NON_TEMPORAL)
		vector_drain_stores();
	return outcome(shape, &state);
}

/* The loops that race: how many parts of each array advance together, the prefetch distance, and
 * the vectors in one turn. Golden Cove loads from L1 about 6% faster in a very short or very long
 * turn. */
/* clang-format off */
#define PLAIN(X, ...) X(__VA_ARGS__, 1, 0, 16)
#if VECTOR_BYTES && !PARTIAL
#define SHAPES(X, ...) \
	PLAIN(X, __VA_ARGS__) X(__VA_ARGS__, 2, 0, 16) X(__VA_ARGS__, 4, 0, 16) \
	X(__VA_ARGS__, 1, 8192, 16) X(__VA_ARGS__, 4, 2048, 16)
#define OTHER_TURNS(X, ...) X(__VA_ARGS__, ORDINARY, 1, 0, 4) X(__VA_ARGS__, ORDINARY, 1, 0, 128)
#else
#define SHAPES PLAIN
#define OTHER_TURNS(...)
#endif

#define READING(X, name, id, arrays) SHAPES(X, name, id, arrays, ORDINARY)
#if HAS_NON_TEMPORAL
#define WRITING(X, name, id, arrays) \
	SHAPES(X, name, id, arrays, ORDINARY) SHAPES(X, name, id, arrays, NON_TEMPORAL)
#else
#define WRITING READING
#endif

#if HAS_AMD_KERNELS
#define AMD_LOOPS(X) \
	X(fma_add, STREAM_PEAK_FMA_ADD, 1, ORDINARY, 1, 0, 8) \
	X(fma_add_zen2, STREAM_PEAK_FMA_ADD_ZEN2, 1, ORDINARY, 1, 0, 8)
#else
#define AMD_LOOPS(X)
#endif

#define MULTIPLY_ADD_LOOPS(X) \
	READING(X, dot, STREAM_DOT, 2) \
	WRITING(X, daxpy, STREAM_DAXPY, 2) \
	WRITING(X, triad, STREAM_TRIAD, 3) \
	WRITING(X, triad4, STREAM_TRIAD4, 4) \
	X(peakflops, STREAM_PEAKFLOPS, 1, ORDINARY, 1, 0, 4)
#if PARTIAL
#define LOOPS MULTIPLY_ADD_LOOPS
#else
#define LOOPS(X) \
	READING(X, load, STREAM_LOAD, 1) \
	OTHER_TURNS(X, load, STREAM_LOAD, 1) \
	WRITING(X, store, STREAM_STORE, 1) \
	WRITING(X, copy, STREAM_COPY, 2) \
	WRITING(X, scale, STREAM_SCALE, 2) \
	WRITING(X, add, STREAM_ADD, 3) \
	WRITING(X, update, STREAM_UPDATE, 1) \
	READING(X, sum, STREAM_SUM, 1) \
	AMD_LOOPS(X) \
	MULTIPLY_ADD_LOOPS(X)
#endif

#define DEFINE(name, id, count, stores, parts, ahead, vectors) \
	static double kernel_##name##_##stores##_##parts##_##ahead##_##vectors( \
		const struct stream_arrays *arrays, uint64_t passes) \
	{ \
		return many_passes((struct shape){ id, STORES_##stores, count, parts, ahead, vectors }, \
				   arrays, passes); \
	}
#define LIST(name, id, count, stores, parts, ahead, vectors) \
	{ kernel_##name##_##stores##_##parts##_##ahead##_##vectors, id, STORES_##stores, parts, ahead, vectors },

LOOPS(DEFINE)

static const struct stream_loop loops[] = { LOOPS(LIST) { 0 } };
/* clang-format on */

const struct stream_set SET = { loops };
