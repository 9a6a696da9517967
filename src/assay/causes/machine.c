#include "assay/causes/machine.h"

#include <cpuid.h>
#include <errno.h>
#include <immintrin.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/statistics.h"

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22 /* from Linux 5.14; it only saves time here */
#endif

#define LINE_BYTES 64UL
#define PAGE_BYTES 4096UL
#define SWEEP_PARTS 8
#define TRIES 3
#define QUIET_TRIES 40

/* For a CPU that doesn't describe its caches. */
static const struct topology_cache usual_l1 = { .size_bytes = 32 << 10, .ways = 8 };
static const struct topology_cache usual_l2 = { .size_bytes = 1 << 20, .ways = 16 };

#define SCATTERED_LINES 512 /* each in a page of its own, out of the prefetchers' sight */
#define SCATTERED_STRIDE (PAGE_BYTES + LINE_BYTES)
#define STREAM_LINES 2048
#define STREAMS 2 /* side by side, as few loops have only one */
#define COPY_TRIES 5

/* Plain stores also have their lines written back, which so short a copy never comes to. And a
 * copy moves two lines instead of three at best. */
#define WRITE_BACK_FACTOR 1.15
#define LEAST_NON_TEMPORAL_RATIO (2.0 / 3)

#define FIELD_BYTES (SCATTERED_LINES * SCATTERED_STRIDE)
#define WALKED_PAGES 8192 /* more than any TLB holds */
#define WALKS 2048

#define WORD_BRANCHES 64
#define PENALTY_WORDS 128
#define FEWEST_LEARNT_WORDS 32
#define MOST_LEARNT_WORDS 1024
#define LEARNING_PASSES 8
#define CONFUSING_WORDS 1024
#define ENTRIES_A_LEARNT_WORD 16 /* with which branches.c learns as long a pattern */

#define SMALLEST_WINDOW 96
#define LARGEST_WINDOW 768
#define WINDOW_STEP 32
#define OVERLAP_LOST 1.5

static cpu_set_t first_affinity;
static bool has_quick_flush;

void machine_flush_line(const void *line)
{
	if (has_quick_flush)
		__asm__ volatile("clflushopt (%0)" : : "r"(line) : "memory");
	else
		_mm_clflush(line);
}

static void read_lines(const uint8_t *start, size_t size_bytes)
{
	for (size_t at = 0; at < size_bytes; at += LINE_BYTES)
		(void)*(const volatile uint8_t *)(start + at);
}

/* Each part is read twice, because an L2 lets lines that are used only once go first. */
void machine_empty_l2(const struct machine *machine)
{
	size_t part_bytes = machine->sweep_bytes / SWEEP_PARTS;

	for (size_t i = 0; i < 2 * SWEEP_PARTS; i++)
		read_lines(machine->sweep + i / 2 * part_bytes, part_bytes);
}

bool machine_await_quiet(const struct machine *machine)
{
	for (int i = 0; i < QUIET_TRIES; i++)
		if (core_clock_canary_seconds() * machine->hertz <= machine->clock.canary_ceiling)
			return true;
	return false;
}

void machine_seek_quiet(const struct machine *machine, unsigned *moves)
{
	const struct cpu_list *cpus = &machine->cpus;

	while (*moves && cpus->count > 1 && !machine_await_quiet(machine))
		topology_pin(cpus->ids[--*moves % cpus->count]);
}

static double cycles_since(const struct machine *machine, uint64_t start)
{
	return core_clock_seconds_since(start) * machine->hertz;
}

/* A branch on each bit. */
static void __attribute__((noinline)) branch_on(const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t word = words[i];

		__asm__ volatile(".rept 64\nshr $1, %0\njc 1f\nnop\n1:\n.endr"
				 : "+r"(word)
				 :
				 : "cc");
	}
}

static const uint64_t *random_words(size_t count)
{
	static uint64_t words[MOST_LEARNT_WORDS], state = 1;

	for (size_t i = 0; i < count; i++)
		words[i] = statistics_random(&state);
	return words;
}

void machine_confuse_predictor(void)
{
	branch_on(random_words(CONFUSING_WORDS), CONFUSING_WORDS);
}

static double cycles_a_branch(const struct machine *machine, const uint64_t *words, size_t count)
{
	uint64_t start = core_clock_ticks();

	branch_on(words, count);
	return cycles_since(machine, start) / (double)(count * WORD_BRANCHES);
}

static double learnt_cycles_a_branch(const struct machine *machine, size_t count)
{
	const uint64_t *words = random_words(count);
	double cycles = INFINITY;

	for (int i = 0; i < LEARNING_PASSES; i++)
		cycles = fmin(cycles, cycles_a_branch(machine, words, count));
	return cycles;
}

/* Half of all random branches are missed. A pattern counts as learnt if most of that is saved. */
static void measure_predictor(struct machine *machine)
{
	double known = INFINITY, random = INFINITY;
	size_t words = FEWEST_LEARNT_WORDS;

	for (int i = 0; i < TRIES; i++) {
		known = fmin(known, learnt_cycles_a_branch(machine, PENALTY_WORDS / 16));
		random = fmin(random,
			      cycles_a_branch(machine, random_words(PENALTY_WORDS), PENALTY_WORDS));
	}
	machine->misprediction_cycles = fmax(1, 2 * (random - known));
	while (words < MOST_LEARNT_WORDS &&
	       learnt_cycles_a_branch(machine, 2 * words) < (known + random) / 2)
		words *= 2;
	machine->predictor_entries = words * ENTRIES_A_LEARNT_WORD;
}

/* Lines to time, and the order in which to take them. */
struct field {
	uint8_t *bytes;
	uint32_t offsets[WALKS];
	size_t count;
};

static void shuffle(struct field *field, size_t count, size_t stride_bytes)
{
	uint64_t state = 1;

	field->count = count;
	for (size_t i = 0; i < count; i++) {
		size_t other = statistics_random(&state) % (i + 1);

		field->offsets[i] = field->offsets[other];
		field->offsets[other] = i * stride_bytes;
	}
}

/* The field holds zeros, so each address waits for the last load and is not changed by it. */
static void load_chained(const struct field *field)
{
	uint64_t zero = 0;

	for (size_t i = 0; i < field->count; i++) {
		const uint8_t *line = field->bytes + field->offsets[i];

		__asm__ volatile("mov (%1,%0), %0" : "+r"(zero) : "r"(line) : "memory");
	}
}

static void load_apart(const struct field *field)
{
	for (size_t i = 0; i < field->count; i++)
		(void)*(const volatile uint8_t *)(field->bytes + field->offsets[i]);
}

static void copy_plainly(const struct field *field)
{
	volatile __m128i *to = (__m128i *)field->bytes;
	size_t count = field->count / 2 * LINE_BYTES / sizeof(*to);

	for (size_t i = 0; i < count; i++)
		to[i] = to[count + i];
}

static void copy_past_caches(const struct field *field)
{
	__m128i *to = (__m128i *)field->bytes;
	size_t count = field->count / 2 * LINE_BYTES / sizeof(*to);

	for (size_t i = 0; i < count; i++)
		_mm_stream_si128(&to[i], to[count + i]);
	_mm_sfence();
}

static double cycles_a_line(const struct machine *machine, const struct field *field,
			    enum machine_level level, void (*work)(const struct field *))
{
	double cycles[TRIES];

	for (int try = 0; try < TRIES; try++) {
		uint64_t start;

		load_apart(field);
		for (size_t i = 0; level == MACHINE_DRAM && i < field->count; i++)
			machine_flush_line(field->bytes + field->offsets[i]);
		_mm_mfence();
		if (level == MACHINE_L3)
			machine_empty_l2(machine);
		else
			read_lines(machine->sweep, 2 * machine->l1.size_bytes);
		start = core_clock_ticks();
		work(field);
		cycles[try] = cycles_since(machine, start) / (double)field->count;
	}
	return statistics_quantile(cycles, TRIES, 0);
}

static void measure_non_temporal(struct machine *machine, const struct field *field)
{
	double ratios[COPY_TRIES];

	for (int try = 0; try < COPY_TRIES; try++)
		ratios[try] = cycles_a_line(machine, field, MACHINE_DRAM, copy_past_caches) /
			      cycles_a_line(machine, field, MACHINE_DRAM, copy_plainly);
	machine->non_temporal_ratio =
		fmax(statistics_median(ratios, COPY_TRIES) / WRITE_BACK_FACTOR,
		     LEAST_NON_TEMPORAL_RATIO);
}

static void measure_levels(struct machine *machine, struct field *field)
{
	shuffle(field, SCATTERED_LINES, SCATTERED_STRIDE);
	for (int level = 0; level < MACHINE_LEVELS; level++) {
		machine->memory[level].latency =
			fmax(1, cycles_a_line(machine, field, level, load_chained) -
					machine->load_cycles);
		machine->memory[level].scattered_gap =
			cycles_a_line(machine, field, level, load_apart);
	}
	for (size_t i = 0; i < SCATTERED_LINES; i++)
		field->offsets[i] = i * SCATTERED_STRIDE;
	for (int level = 0; level < MACHINE_LEVELS; level++)
		machine->memory[level].strided_gap =
			fmin(cycles_a_line(machine, field, level, load_apart),
			     machine->memory[level].scattered_gap);
	field->count = STREAM_LINES;
	for (size_t i = 0; i < STREAM_LINES; i++)
		field->offsets[i] =
			(i % STREAMS * (STREAM_LINES / STREAMS) + i / STREAMS) * LINE_BYTES;
	for (int level = 0; level < MACHINE_LEVELS; level++)
		machine->memory[level].stream_gap =
			fmin(cycles_a_line(machine, field, level, load_apart),
			     cycles_a_line(machine, field, level, load_apart));
	measure_non_temporal(machine, field);
}

/* Pages that are only read are all the kernel's one page of zeros, so only the TLB misses. */
static double cycles_of_page_walk(const struct machine *machine, struct field *field, int advice)
{
	size_t size = WALKED_PAGES * PAGE_BYTES;
	double cycles = INFINITY;
	uint8_t *pages = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return 0;
	madvise(pages, size, advice);
	madvise(pages, size, MADV_POPULATE_READ);
	shuffle(field, WALKS, size / WALKS);
	/* The lines of a huge page of zeros are not all the same one, and must not clash. */
	for (size_t i = 0; i < WALKS; i++)
		field->offsets[i] += field->offsets[i] / (size / WALKS) * LINE_BYTES % PAGE_BYTES;
	field->bytes = pages;
	for (int try = 0; try < TRIES; try++) {
		uint64_t start;

		for (size_t at = 0; at < size; at += PAGE_BYTES)
			(void)*(const volatile uint8_t *)(pages + at);
		machine_empty_l2(machine);
		start = core_clock_ticks();
		load_chained(field);
		cycles = fmin(cycles, cycles_since(machine, start) / WALKS);
	}
	munmap(pages, size);
	return fmax(0, cycles - machine->load_cycles);
}

/* Two misses with NOPs between them overlap for as long as both fit in the window. */
static double cycles_of_two_misses(const struct machine *machine, const uint8_t *lines, size_t nops)
{
	double cycles[4 * TRIES];

	for (size_t try = 0; try < ARRAY_LENGTH(cycles); try++) {
		const uint8_t *first = lines + 2 * try * SCATTERED_STRIDE;
		const uint8_t *second = first + SCATTERED_STRIDE;
		uint64_t start, way;

		machine_flush_line(first);
		machine_flush_line(second);
		_mm_mfence();
		start = core_clock_ticks();
		__asm__ volatile("lea 1f(%%rip), %0\nsub %3, %0\n"
				 "cmpb $0, (%1)\njmp *%0\n"
				 ".rept %c4\nnop\n.endr\n"
				 "1: cmpb $0, (%2)"
				 : "=&r"(way)
				 : "r"(first), "r"(second), "r"(nops), "i"(LARGEST_WINDOW)
				 : "cc", "memory");
		cycles[try] = cycles_since(machine, start);
	}
	return statistics_quantile(cycles, ARRAY_LENGTH(cycles), 0.25);
}

static void measure_window(struct machine *machine, const uint8_t *lines)
{
	double overlapped = cycles_of_two_misses(machine, lines, SMALLEST_WINDOW);

	machine->window = SMALLEST_WINDOW;
	while (machine->window < LARGEST_WINDOW &&
	       cycles_of_two_misses(machine, lines, machine->window + WINDOW_STEP) <
		       OVERLAP_LOST * overlapped)
		machine->window += WINDOW_STEP;
}

void machine_measure(struct machine *machine)
{
	struct field field = { .bytes = memory_require(aligned_alloc(PAGE_BYTES, FIELD_BYTES)) };
	uint8_t *bytes = field.bytes;

	explicit_bzero(bytes, FIELD_BYTES);
	machine_await_quiet(machine);
	measure_predictor(machine);
	measure_levels(machine, &field);
	measure_window(machine, bytes);
	machine->page_walk_cycles = cycles_of_page_walk(machine, &field, MADV_NOHUGEPAGE);
	machine->huge_page_walk_cycles = fmin(cycles_of_page_walk(machine, &field, MADV_HUGEPAGE),
					      machine->page_walk_cycles);
	free(bytes);
}

static void choose_cpus(struct machine *machine, const struct topology *topology, unsigned id)
{
	const struct topology_cpu *cpu = topology_cpu(topology, id) ?: &topology->cpus[0];
	struct cpu_list *cpus = &machine->cpus;
	unsigned present;

	for (size_t i = 0; i < topology->cpu_count; i++)
		if (topology->cpus[i].slowness == cpu->slowness)
			*ARRAY_APPEND(cpus->ids, cpus->count) = topology->cpus[i].id;
	cpu_list_bind(cpus);
	present = sched_getcpu();
	for (size_t i = 0; i < cpus->count; i++)
		if (cpus->ids[i] == present) {
			cpus->ids[i] = cpus->ids[0];
			cpus->ids[0] = present;
		}
	machine->l3_bytes = cpu->caches[2].size_bytes;
	machine->l1 = cpu->caches[0].size_bytes && cpu->caches[0].ways ? cpu->caches[0] : usual_l1;
	machine->l2 = cpu->caches[1].size_bytes && cpu->caches[1].ways ? cpu->caches[1] : usual_l2;
}

int machine_open(struct machine *machine, unsigned cpu, struct error *err)
{
	unsigned features = 0, unused;
	struct topology topology;
	int rc;

	*machine = (struct machine){ 0 };
	rc = topology_load(&topology, err);
	if (rc < 0)
		return rc;
	sched_getaffinity(0, sizeof(first_affinity), &first_affinity);
	choose_cpus(machine, &topology, cpu);
	topology_release(&topology);
	cpu_model_detect(&machine->model);
	__get_cpuid_count(7, 0, &unused, &features, &unused, &unused);
	has_quick_flush = features & bit_CLFLUSHOPT;
	core_clock_init(&machine->clock, machine->model.uarch.issue_width);
	machine->hertz = fmax(core_clock_probe_hertz(), core_clock_ruler_hertz(&machine->clock));
	machine->sweep_bytes = 2 * machine->l2.size_bytes;
	machine->sweep = memory_alloc(machine->sweep_bytes, 1);
	explicit_bzero(machine->sweep, machine->sweep_bytes);
	return 0;
}

void machine_release(struct machine *machine)
{
	if (machine->cpus.count)
		sched_setaffinity(0, sizeof(first_affinity), &first_affinity);
	free(machine->cpus.ids);
	free(machine->sweep);
}
