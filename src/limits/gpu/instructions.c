/* The instruction table: latency from one wave's dependent chain, throughput from a full device. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "limits/gpu/one_core.h"
#include "limits/gpu/operation_source.h"
#include "limits/gpu/rows.h"
#include "limits/gpu/tests.h"

#define LATENCY_SECONDS 0.001
#define THROUGHPUT_SECONDS 0.002
#define MOST_ITERATIONS (1 << 20)
#define SIDE_BY_SIDE_ARGUMENT 7

/* Kernels in one program. Building it must take well under OPENCL_PATIENCE_SECONDS. */
#define BATCH 8

/* A chain that beats the device's quickest instruction by this much has lost steps. */
#define LEAST_SHARE_OF_LATENCY 0.7

static const struct column columns[] = {
	GPU_DEVICE_COLUMN,
	{ .name = "form", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "encoding",
	  .role = COLUMN_KEY,
	  .type = TYPE_TEXT,
	  .help = "The language that the step was written in" },
	{ .name = "latency_cycles",
	  .heading = "latency",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_CYCLES,
	  .better = BETTER_LOWER,
	  .help = "Until a dependent operation can start" },
	{ .name = "rthroughput_cycles",
	  .heading = "recip. throughput",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_CYCLES,
	  .better = BETTER_LOWER,
	  .help = "Of one compute unit, for the operation of one wave" },
	{ .name = "results_per_cycle",
	  .heading = "results a unit",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_PER_CYCLE,
	  .better = BETTER_HIGHER,
	  .help = "Of one compute unit; an fma is one, a pair of halves two" },
	{ .name = "vendor_results_per_cycle",
	  .heading = "vendor's",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_PER_CYCLE,
	  .source = SOURCE_REPORTED },
	{ .name = "share_of_peak",
	  .heading = "of peak",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SHARE,
	  .better = BETTER_HIGHER,
	  .detail = true },
	{ .name = "wave",
	  .role = COLUMN_LABEL,
	  .type = TYPE_INT,
	  .help = "Work-items that issue together" },
	GPU_DISTURBED_COLUMN,
};

struct trial {
	const struct operation_definition *operation;
	uint64_t seeds[OPERATION_SEEDS];
	struct gpu_launch launch;
	cl_mem results;
	unsigned chains;
	unsigned steps;
};

/* Chain j of work-item i starts from seed i + 2j. A lone chain is chain 0. */
static void verify(struct gpu_rig *rig, const struct trial *trial, unsigned chains)
{
	const struct operation_definition *operation = trial->operation;
	const size_t stride = trial->chains;
	const size_t items = trial->launch.groups * trial->launch.group_size;
	const uint64_t steps = (uint64_t)trial->launch.iterations * trial->steps / chains + 1;
	uint64_t *results = gpu_read(rig, trial->results, items * stride * sizeof(*results));
	uint64_t expected[OPERATION_SEEDS] = { 0 };
	bool is_known[OPERATION_SEEDS] = { false };

	for (size_t i = 0; i < items * chains && gpu_working(rig); i++) {
		size_t item = i / chains, chain = i % chains;
		size_t first = ((operation->flags & OP_SWAPS ? item ^ 1 : item) + 2 * chain) %
			       OPERATION_SEEDS;
		uint64_t actual = results[item * stride + chain];

		if (!is_known[first])
			expected[first] =
				gpu_operation_follow(operation, trial->seeds, first, steps);
		is_known[first] = true;
		if (actual != expected[first] &&
		    !gpu_operation_agrees(operation, actual, expected[first], steps))
			gpu_stop(rig, GPU_FAILED, "wrong result after %ju steps: %#jx, not %#jx",
				 (uintmax_t)steps, (uintmax_t)actual, (uintmax_t)expected[first]);
	}
	free(results);
}

/* Cycles of one step of the loop. */
static struct timing_estimate time_steps(struct gpu_rig *rig, struct trial *trial,
					 cl_uint side_by_side)
{
	struct gpu_launch *launch = &trial->launch;
	struct gpu_confinement confinement = gpu_confine_to_one_core(rig);
	struct timing_estimate time;

	gpu_set_argument(rig, launch, SIDE_BY_SIDE_ARGUMENT, &side_by_side, sizeof(side_by_side));
	gpu_calibrate(rig, launch, side_by_side ? THROUGHPUT_SECONDS : LATENCY_SECONDS,
		      MOST_ITERATIONS);
	time = gpu_time_loop(rig, launch);
	gpu_confinement_end(&confinement);
	verify(rig, trial, side_by_side ? trial->chains : 1);
	time.cycles /= (double)launch->iterations * trial->steps;
	return time;
}

/* Enough waves to hide any latency, and a whole number of groups to a unit. One of a CPU's units
 * stands for all, since its neighbour may be the same core's other thread. */
static size_t filling_groups(const struct gpu_rig *rig)
{
	size_t lanes =
		rig->architecture.id ? rig->architecture.simds * rig->architecture.lanes : 64;

	return rig->is_cpu ? 1 : (size_t)rig->units * MAX(16 * lanes / rig->group, 1);
}

static void open_trial(struct gpu_rig *rig, struct trial *trial, const char *source)
{
	const struct operation_definition *operation = trial->operation;
	bool is_lone_item = rig->is_cpu && !(operation->flags & OP_WHOLE_GROUP);
	struct gpu_launch *launch = &trial->launch;
	size_t cells;
	char name[32];

	snprintf(name, sizeof(name), "operation_%td", operation - gpu_operations);
	gpu_operation_seeds(operation, trial->seeds);
	trial->chains = operation_chains(rig, operation);
	trial->steps = operation_steps(rig, operation);
	*launch = gpu_kernel(rig, source, name, filling_groups(rig), is_lone_item ? 1 : rig->group);
	cells = launch->groups * launch->group_size * trial->chains;
	trial->results = gpu_result_buffer(rig, cells * sizeof(cl_ulong));
	gpu_pass(rig, launch, cl_mem, gpu_buffer(rig, sizeof(trial->seeds), trial->seeds));
	gpu_pass(rig, launch, cl_mem, trial->results);
	gpu_pass(rig, launch, cl_mem, gpu_buffer(rig, cells * sizeof(cl_uint), NULL));
	gpu_pass(rig, launch, cl_ulong, gpu_scalar_bits(operation->scalar, operation->a));
	gpu_pass(rig, launch, cl_ulong, gpu_scalar_bits(operation->scalar, operation->b));
	gpu_pass(rig, launch, cl_uint, 1);
}

/* NVIDIA has published two rates for the integer add, and the compiler decides which is reached. */
static void set_vendor_rate(struct gpu_rig *rig, struct row *row,
			    const struct operation_definition *operation, double measured)
{
	enum gpu_operation kind = (enum gpu_operation)(operation->vendor_rate - 1);
	struct gpu_rate rate = gpu_rate_of(rig, kind);

	if (kind == GPU_INT32_ADD) {
		struct gpu_rate newer = gpu_rate_named(rig, "int32_add_newer");

		if (!isnan(newer.per_cycle))
			row_add_note(row, NULL, "the vendor's tables give both %g and %g",
				     rate.per_cycle, newer.per_cycle);
		if (fabs(measured - newer.per_cycle) < fabs(measured - rate.per_cycle))
			rate = newer;
	}
	if (isnan(rate.per_cycle))
		return;
	row_set_real(row, "vendor_results_per_cycle", rate.per_cycle);
	gpu_set_share(rig, row, measured / rate.per_cycle, gpu_peak_at(rig, rate, 1, 1).doubt,
		      operation->form);
}

static void measure(struct gpu_rig *rig, struct trial *trial, const char *source, struct row *row)
{
	const struct operation_definition *operation = trial->operation;
	struct timing_estimate latency, throughput;
	double items_a_unit, results;

	open_trial(rig, trial, source);
	items_a_unit = (double)(trial->launch.groups * trial->launch.group_size) /
		       (rig->is_cpu ? 1 : rig->units);
	gpu_run(rig, &trial->launch);
	verify(rig, trial, trial->chains);
	throughput = time_steps(rig, trial, true);
	trial->launch.groups = 1;
	if (!(operation->flags & OP_WHOLE_GROUP))
		trial->launch.group_size = MIN(rig->wave, rig->group);
	latency = time_steps(rig, trial, false);
	if (latency.cycles <
	    LEAST_SHARE_OF_LATENCY * fmax(1, gpu_rate_named(rig, "least_latency").per_cycle))
		gpu_stop(rig, GPU_UNABLE,
			 "the chain was shortened, by the compiler or the processor");
	if (!gpu_settle(rig, row, "latency_cycles", operation->form))
		return;

	results = items_a_unit * gpu_scalar_types[operation->scalar].elements / throughput.cycles;
	row_set_real(row, "latency_cycles", latency.cycles);
	row_set_spread(row, "latency_cycles", latency.cycles_spread);
	row_set_real(row, "rthroughput_cycles", throughput.cycles * rig->wave / items_a_unit);
	row_set_spread(row, "rthroughput_cycles", throughput.cycles_spread);
	row_set_real(row, "results_per_cycle", results);
	gpu_note_disturbance(row, gpu_is_disturbed(&latency) ? &latency : &throughput);
	if (rig->sm && operation->nvidia_note)
		row_add_note(row, NULL, "%s", operation->nvidia_note);
	if (operation->flags & OP_GLOBAL && !rig->is_cpu)
		row_add_note(row, NULL,
			     "the latency depends on which slice of the cache holds the address");
	if (operation->flags & OP_WHOLE_GROUP)
		row_add_note(row, NULL, "in a work-group of %zu", rig->group);
	if (rig->hertz_source == SOURCE_REPORTED)
		row_add_note(row, NULL, "cycles assume the claimed clock");
	if (operation->vendor_rate)
		set_vendor_rate(rig, row, operation, results);
}

static struct row *add_row(struct gpu_rig *rig, const struct operation_definition *operation)
{
	struct table *table = document_add_table(rig->document, "instructions", "Instructions",
						 columns, ARRAY_LENGTH(columns));
	struct row *row = gpu_add_row(rig, table);

	table_set_caption(
		table,
		"Latency is that of one wave's dependent chain. Reciprocal throughput is the "
		"cycles that a compute unit takes for each wave's operation. A form that names two "
		"operations is timed as the two together.");
	row_set_text(row, "form", operation->form);
	row_set_text(row, "encoding", operation_uses_ptx(rig, operation) ? "PTX" : "OpenCL C");
	row_set_int(row, "wave", rig->wave);
	return row;
}

static void measure_batch(struct gpu_rig *rig, const struct operation_target *target,
			  const struct operation_definition *const *batch, size_t count)
{
	char *shared = NULL;

	for (size_t i = 0; i < count; i++)
		if (!operation_obstacle(rig, target, batch[i]))
			operation_append_source(&shared, rig, target, batch[i]);
	for (size_t i = 0; i < count; i++) {
		const char *obstacle = operation_obstacle(rig, target, batch[i]);
		struct trial trial = { .operation = batch[i] };
		struct row *row = add_row(rig, batch[i]);
		size_t mark = rig->owned_count;
		char *alone = NULL;

		if (obstacle || isnan(rig->hertz)) {
			row_set_missing(row, "latency_cycles", "%s",
					obstacle ? obstacle : "the clock is unknown");
			continue;
		}
		opencl_doing("timing %s", batch[i]->form);
		operation_append_source(&alone, rig, target, batch[i]);
		measure(rig, &trial, gpu_shared_or_own(rig, shared, alone), row);
		gpu_release_to(rig, mark);
		free(alone);
	}
	free(shared);
}

static void add_listing(struct gpu_rig *rig, const struct operation_definition *const *chosen,
			size_t count)
{
	char *id = text_format("steps-%s", rig->session->listed->id);
	char *title = text_format("The step of each chain on %s; y is the x before",
				  rig->session->listed->id);
	char *text = NULL;

	for (size_t i = 0; i < count; i++) {
		char *step = operation_describe(rig, chosen[i]);

		text_append(&text, "%-31s %s\n", chosen[i]->form, step);
		free(step);
	}
	if (text)
		document_add_listing(rig->document, id, title, text);
	free(text);
	free(title);
	free(id);
}

void gpu_test_instructions(struct gpu_rig *rig)
{
	const struct operation_definition **chosen =
		memory_alloc(gpu_operation_count, sizeof(*chosen));
	const struct operation_target target = operation_target_probe(rig);
	char *const *patterns = rig->request->patterns;
	size_t count = 0;

	/* What only PTX can name gets a row on other devices only if it was asked for. */
	for (const struct operation_definition *at = gpu_operations;
	     at < gpu_operations + gpu_operation_count; at++)
		if (gpu_operation_is_chosen(at, patterns) &&
		    (patterns || rig->sm || !(at->flags & OP_PTX_ONLY)))
			chosen[count++] = at;
	for (size_t done = 0; done < count; done += BATCH) {
		opencl_step(done, count, "%s: %s", rig->session->listed->id, chosen[done]->form);
		measure_batch(rig, &target, chosen + done, MIN(BATCH, count - done));
		gpu_send_rows(rig);
	}
	if (rig->request->show_code)
		add_listing(rig, chosen, count);
	free(chosen);
}
