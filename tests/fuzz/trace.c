/* The reader of traces, which the program could have written over.
 *
 * A trace is far larger than an input. So the input is a list of bytes to change in a whole one:
 * "s12=255" sets byte 12 of the steps, and h, i, l and m stand for the header after its registers,
 * the instructions, the lines and the maps. */
#include <math.h>
#include <string.h>

#include "assay/causes/anchor.h"
#include "assay/causes/branches.h"
#include "assay/causes/caches.h"
#include "assay/causes/chains.h"
#include "assay/causes/dataflow.h"
#include "assay/causes/iterations.h"
#include "assay/causes/places.h"
#include "assay/causes/residence.h"
#include "assay/causes/shares.h"
#include "assay/causes/window.h"
#include "base/memory.h"
#include "fuzz/targets.h"

#define CODE 0x400000
#define DATA 0x600000
#define LINES 280 /* one for each iteration */
#define MAPS "00400000-00401000 r-xp 00000000 00:00 0 \n00600000-00700000 rw-p 00000000 00:00 0 \n"

enum { LOAD, DIVIDE, TEST, SKIP, STORE, STEP, COMPARE, REPEAT, INSTRUCTIONS };

static const struct trace_instruction loop_code[INSTRUCTIONS] = {
	[LOAD] = { CODE, 3, "\x48\x03\x07" },		/* add (%rdi), %rax */
	[DIVIDE] = { CODE + 3, 4, "\xf2\x0f\x5e\xc1" }, /* divsd %xmm1, %xmm0 */
	[TEST] = { CODE + 7, 2, "\xa8\x01" },		/* test $1, %al */
	[SKIP] = { CODE + 9, 2, "\x74\x03" },		/* je STEP */
	[STORE] = { CODE + 11, 3, "\x48\x89\x07" },	/* mov %rax, (%rdi) */
	[STEP] = { CODE + 14, 4, "\x48\x83\xc7\x40" },	/* add $64, %rdi */
	[COMPARE] = { CODE + 18, 3, "\x48\x39\xf7" },	/* cmp %rsi, %rdi */
	[REPEAT] = { CODE + 21, 2, "\x75\xe9" },	/* jne LOAD */
};

/* Without AVX, so that none of the damaged code is run to time a change. */
static const struct machine machine = {
	.l1 = { .size_bytes = 4096, .ways = 4 },
	.l2 = { .size_bytes = 16384, .ways = 4 },
	.hertz = 1e9,
	.load_cycles = 4,
	.misprediction_cycles = 15,
	.predictor_entries = 64,
	.window = 128,
	.memory = { { 10, 2, 2, 2 }, { 40, 6, 5, 4 }, { 300, 20, 15, 10 } },
};

struct whole {
	struct trace *trace;
	size_t size_bytes;
	uint8_t *starts[sizeof("hsilm")]; /* of each part, and the end */
};

static void add_steps(struct trace *trace, struct trace_line *lines)
{
	for (uint64_t i = 0; i < LINES; i++) {
		lines[i] = (struct trace_line){ .address = DATA + i * TRACE_LINE_BYTES,
						.first_step = trace->step_count };
		for (uint64_t number = 0; number < INSTRUCTIONS; number++)
			if (number != STORE || __builtin_parityll(i * STUDY_HASH_FACTOR))
				trace->steps[trace->step_count++] =
					number << TRACE_NUMBER_SHIFT |
					(number == LOAD || number == STORE ? lines[i].address : 0);
	}
}

static struct whole make_trace(void)
{
	static struct trace_line lines[LINES];
	size_t most_bytes =
		trace_size_bytes((size_t)LINES * INSTRUCTIONS, INSTRUCTIONS, LINES, sizeof(MAPS));
	struct trace *trace = memory_require(
		aligned_alloc(TRACE_LINE_BYTES, most_bytes + -most_bytes % TRACE_LINE_BYTES));
	struct whole whole = { trace,
			       .starts = { (uint8_t *)&trace->pid, (uint8_t *)trace->steps } };

	*trace = (struct trace){ .instruction_count = INSTRUCTIONS,
				 .line_count = LINES,
				 .maps_bytes = sizeof(MAPS) };
	add_steps(trace, lines);
	whole.starts[2] = (uint8_t *)(trace->steps + trace->step_count);
	whole.starts[3] = mempcpy(whole.starts[2], loop_code, sizeof(loop_code));
	whole.starts[4] = mempcpy(whole.starts[3], lines, sizeof(lines));
	whole.starts[5] = mempcpy(whole.starts[4], MAPS, sizeof(MAPS));
	whole.size_bytes = trace_size_bytes(trace->step_count, INSTRUCTIONS, LINES, sizeof(MAPS));
	return whole;
}

static void damage(const struct whole *whole, const char *text)
{
	static const char names[] = "hsilm";

	while ((text = strpbrk(text, names))) {
		uint8_t *const *start = &whole->starts[strchr(names, *text) - names];
		char *end;
		size_t offset = strtoul(text + 1, &end, 10) % (size_t)(start[1] - start[0]);

		start[0][offset] = *end == '=' ? strtoul(end + 1, NULL, 10) : UINT8_MAX;
		text = end;
	}
}

/* All but the timings, with every instruction in one loop. */
static void model_study(struct study *study, struct model *model)
{
	static struct counts_function function;
	static struct counts_loop loop = { .function = &function };
	static struct counts_piece piece = { .function = &function, .loop = &loop };
	struct shares shares = { 0 };
	char name[MODEL_TEXT_BYTES];

	study_lay_out(study);
	window_plan(study);
	places_name_data(study, DATA, name, sizeof(name));
	for (size_t i = 0; i < study->trace->instruction_count; i++) {
		study->instructions[i].piece = study->instructions[i].runs ? &piece : NULL;
		study->instructions[i].offset = study->instructions[i].code->address - CODE;
		study->instructions[i].latency_cycles = 1;
	}
	study_group_codes(study);
	residence_find(study);
	caches_follow(study);
	branches_predict(study);
	dataflow_link(study);
	iterations_follow(study);
	chains_follow(study);
	anchor_simulate(study, 0);
	shares_add(&shares, study, 1);
	shares_finish(&shares, &machine, model);
}

static void check_code(const struct model_code *code)
{
	for (enum cause cause = 0; cause < CAUSE_MODELLED_COUNT; cause++)
		fuzz_require(isfinite(code->cycles[cause]) &&
			     isfinite(code->cycles_without[cause]));
	for (enum model_change change = 0; change < MODEL_CHANGE_COUNT; change++)
		fuzz_require(isfinite(code->cycles_after[change]));
}

static bool run_trace(const char *text, size_t size_bytes)
{
	struct whole whole = make_trace();
	struct model model = { 0 };
	struct study study = { 0 };
	bool is_open;

	(void)size_bytes;
	damage(&whole, text);
	is_open = study_can_open(whole.trace, whole.size_bytes) &&
		  study_open(&study, &machine, whole.trace) && stops_plan_segments(&study);
	if (is_open)
		model_study(&study, &model);
	for (size_t i = 0; i < model.code_count; i++)
		check_code(&model.codes[i]);
	free(model.codes);
	study_release(&study);
	free(whole.trace);
	return is_open;
}

const struct fuzz_target fuzz_trace = {
	.name = "trace",
	.run = run_trace,
	.seeds = (const char *const[]){ "s9002=7 s12006=255 s12007=255 s16002=1 l8=200 l12=15",
					"i9=243 i10=164 i8=2 i56=3 i83=9",
					"h16=1 h36=2 h42=96 h48=3 m8=32",
					"i105=196 i129=255 i130=224 i128=2 l2=0 s14005=128", NULL },
};
