/* The tracer and the replay, on this program's own code. */
#include "support/unit.h"

#include <immintrin.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "assay/causes/replay.h"
#include "assay/causes/stops.h"
#include "base/clock.h"
#include "base/memory.h"
#include "usage/translate/trace/helper.h"

#define ROUNDS 400
#define WORDS 512
#define PATIENCE_SECONDS 30
#define SUBJECT static __attribute__((noinline, no_sanitize("address", "undefined"))) uint64_t

static struct trace_store *store;
static struct machine machine;
static uint64_t words[WORDS];
static __thread uint64_t own_word;

/* A subject returns here. Its result becomes an address that the trace records. */
__asm__(".pushsection .text\n"
	"after_subject: shr $17, %rax\nprefetcht0 (%rax)\npause\n"
	".popsection");
extern const char after_subject[];

static void fill_words(void)
{
	for (size_t i = 0; i < WORDS; i++)
		words[i] = (i + 1) * 0x9e3779b97f4a7c15;
	own_word = 1;
}

/* NULL if it left no trace. */
static const struct trace *trace_of(uint64_t (*subject)(void *), void *argument)
{
	static uint8_t vectors[TRACE_VECTOR_STATE_BYTES] __attribute__((aligned(64)));
	static uint64_t stack[4096] __attribute__((aligned(16)));
	uint64_t registers[GPR_COUNT] = {
		[RSP] = (uint64_t)&stack[ARRAY_LENGTH(stack) - 3], [RDI] = (uint64_t)argument
	};
	struct trace_thread thread = { .registers = registers,
				       .pc = (uint64_t)subject,
				       .fs_base = (uint64_t)__builtin_thread_pointer(),
				       .vectors = vectors };

	__asm__ volatile("xsave64 (%0)"
			 :
			 : "r"(vectors), "a"(TRACE_VECTOR_COMPONENTS), "d"(0)
			 : "memory");
	stack[ARRAY_LENGTH(stack) - 3] = (uint64_t)after_subject;
	store->trace_count = 0;
	store->used_bytes = 0;
	helper_trace(store, &thread, 1);
	return store->trace_count ? (const void *)store->bytes : NULL;
}

static void assert_traced_as_it_runs(uint64_t (*subject)(void *))
{
	const struct trace *trace;
	uint64_t before[WORDS];

	fill_words();
	memcpy(before, words, sizeof(words));
	trace = trace_of(subject, NULL);
	assert_non_null(trace);
	assert_memory_equal(words, before, sizeof(words));
	assert_int_equal(own_word, 1);
	assert_int_equal(trace_step_address(trace->steps[trace->step_count - 1]),
			 subject(NULL) >> 17);
}

SUBJECT descend(uint64_t depth, uint64_t value)
{
	return depth ? descend(depth - 1, value * 3 + depth) ^ descend(depth / 2, value >> 1) :
		       value;
}

SUBJECT integers(void *unused)
{
	uint64_t (*volatile call)(uint64_t, uint64_t) = descend;
	uint64_t hash = 1;

	(void)unused;
	for (size_t i = 0; i < ROUNDS; i++) {
		uint8_t *bytes = (uint8_t *)words + hash % (sizeof(words) - sizeof(hash));
		uint64_t word;

		memcpy(&word, bytes, sizeof(word));
		hash = (uint64_t)((unsigned __int128)(hash ^ word) * 0xd6e8feb86659fd93 >> 37);
		hash += (int64_t)word < (int64_t)hash ? word / (i + 3) : call(i % 5, word);
		hash ^= __sync_fetch_and_add(&words[i], own_word += hash);
		memcpy(bytes, &hash, sizeof(hash));
	}
	return hash;
}

SUBJECT reals(void *unused)
{
	long double extended = 1;
	double sum = 0;

	(void)unused;
	for (size_t i = 0; i < ROUNDS; i++) {
		sum += (float)(words[i] % 1000) / (double)(i + 1);
		extended = extended > sum ? extended / 3 : extended + sum;
	}
	return (uint64_t)(extended * sum) << 17;
}

SUBJECT strings(void *unused)
{
	uint64_t hash = 1;

	(void)unused;
	for (size_t i = 0; i < ROUNDS; i++) {
		uint8_t *from = (uint8_t *)words + hash % 1024, *to = from + i % 200;
		size_t count = i;

		__asm__ volatile("rep movsb" : "+S"(from), "+D"(to), "+c"(count) : : "memory");
		count = i % 40;
		__asm__ volatile("rep stosl" : "+D"(to), "+c"(count) : "a"(hash) : "memory");
		hash = hash * 31 + words[i % 256] + (uint64_t)(to - from) + count;
	}
	return hash;
}

__attribute__((target("avx2"))) SUBJECT gathers(void *unused)
{
	__m256i sum = _mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 8);

	(void)unused;
	for (size_t i = 0; i < ROUNDS; i++) {
		__m256i indexes = _mm256_srli_epi32(sum, 22);
		__m256i mask = _mm256_slli_epi32(sum, 31);

		sum += _mm256_mask_i32gather_epi32(indexes, (int *)words, indexes, mask, 4);
		sum ^= _mm256_loadu_si256((__m256i *)((uint8_t *)words + i));
		_mm256_storeu_si256((__m256i *)((uint8_t *)words + 7 * i), sum);
	}
	return sum[0] ^ sum[1] ^ sum[2] ^ sum[3];
}

__attribute__((target("avx512f"))) SUBJECT scatters(void *unused)
{
	__m512i sum = _mm512_loadu_si512(words);

	(void)unused;
	for (size_t i = 0; i < ROUNDS; i++) {
		__m512i indexes = _mm512_srli_epi64(sum, 55);
		__mmask8 mask = _mm512_test_epi64_mask(sum, _mm512_set1_epi64(4));

		sum += _mm512_mask_i64gather_epi64(indexes, mask, indexes, words, 8);
		_mm512_mask_i64scatter_epi64(words, ~mask, indexes, sum, 8);
		sum ^= _mm512_maskz_loadu_epi32(i, (uint8_t *)words + i);
	}
	return _mm512_reduce_add_epi64(sum);
}

static void a_trace_computes_what_the_code_does_and_writes_nothing(void **state)
{
	(void)state;
	assert_traced_as_it_runs(integers);
	assert_traced_as_it_runs(reals);
	assert_traced_as_it_runs(strings);
	if (__builtin_cpu_supports("avx2"))
		assert_traced_as_it_runs(gathers);
	if (__builtin_cpu_supports("avx512f"))
		assert_traced_as_it_runs(scatters);
}

SUBJECT count_through(void *start)
{
	for (volatile uint8_t *byte = start;; byte++)
		++*byte;
	return 0;
}

static void a_trace_ends_at_a_fault_and_makes_no_page(void **state)
{
	const size_t page = TRACE_PAGE_BYTES;
	uint8_t *pages =
		mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	const struct trace *trace;
	uint8_t residence = 1;

	(void)state;
	pages[0] = pages[2 * page] = 5;
	mprotect(pages + 2 * page, page, PROT_NONE);
	trace = trace_of(count_through, pages);
	assert_non_null(trace);
	assert_true(trace->is_cut_short);
	assert_in_range(trace->line_count, 2 * page / TRACE_LINE_BYTES,
			2 * page / TRACE_LINE_BYTES + 2); /* and the stack */
	assert_int_equal(pages[0], 5);
	assert_int_equal(mincore(pages + page, page, &residence), 0);
	assert_int_equal(residence & 1, 0);
	munmap(pages, 3 * page);
}

SUBJECT write_on(void *fd)
{
	for (;;) {
		long result = 1; /* write() */

		__asm__ volatile("syscall"
				 : "+a"(result)
				 : "D"(fd), "S"(words), "d"(8)
				 : "rcx", "r11");
		if (result != 8)
			return 0;
	}
}

static void a_trace_passes_a_write_without_making_it(void **state)
{
	int fd = memfd_create("written", 0);
	const struct trace *trace = trace_of(write_on, (void *)(intptr_t)fd);

	(void)state;
	assert_non_null(trace);
	assert_false(trace->is_cut_short);
	assert_int_equal(lseek(fd, 0, SEEK_END), 0);
	close(fd);
}

/* Its addresses are this process's own, so the replay has to move them. Returns the first
 * segment's cycles, after `spoil` has replaced the instruction of a modelled step, if it is given.
 */
static double replay_with(const char *spoil)
{
	static uint8_t bytes[TRACE_MOST_STEPS];
	const struct trace *trace = trace_of(count_through, bytes);
	struct study study;
	double cycles;

	assert_non_null(trace);
	assert_true(study_open(&study, &machine, trace) && stops_plan_segments(&study));
	study_lay_out(&study);
	if (spoil)
		memcpy((uint8_t *)study_instruction_at(&study, study.start)->code->bytes, spoil, 2);
	replay_study(&study, clock_seconds() + PATIENCE_SECONDS);
	cycles = study.segments[0].replay.cycles;
	study_release(&study);
	return cycles;
}

static void a_replay_that_faults_or_hangs_has_no_figure(void **state)
{
	(void)state;
	assert_true(replay_with(NULL) > 0);
	assert_true(replay_with("\x0f\x0b") == 0); /* ud2 */
	assert_true(replay_with("\xeb\xfe") == 0); /* a jump to itself */
}

static int set_up(void **state)
{
	struct error err;

	(void)state;
	store = mmap(NULL, sizeof(*store), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	return store == MAP_FAILED || machine_open(&machine, 0, &err) < 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_trace_computes_what_the_code_does_and_writes_nothing),
		cmocka_unit_test(a_trace_ends_at_a_fault_and_makes_no_page),
		cmocka_unit_test(a_trace_passes_a_write_without_making_it),
		cmocka_unit_test(a_replay_that_faults_or_hangs_has_no_figure),
	};

	return cmocka_run_group_tests(tests, set_up, NULL);
}
