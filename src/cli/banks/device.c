/* hwassay banks --measure, --random and --discover: the model beside a device. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/lanes.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/banks/banks.h"
#include "limits/gpu/banks/device.h"
#include "usage/banks/answer.h"
#include "usage/banks/random.h"
#include "usage/banks/tally.h"

enum { SHOWN_ROWS = 12 };

static const struct column columns[] = {
	{ "device", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ "pattern", .role = COLUMN_KEY, .type = TYPE_INT },
	{ "arch", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ "op", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ "bytes", .role = COLUMN_LABEL, .type = TYPE_INT },
	{ "text", "index", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ "passes", .role = COLUMN_VALUE, .type = TYPE_INT, .source = SOURCE_MODELLED },
	{ "cycles", "predicted", .role = COLUMN_VALUE, .type = TYPE_REAL, .unit = UNIT_CYCLES,
	  .source = SOURCE_MODELLED, .help = "The larger of passes and lane groups" },
	{ "measured_cycles", "measured", .role = COLUMN_VALUE, .type = TYPE_REAL,
	  .unit = UNIT_CYCLES, .better = BETTER_LOWER,
	  .help = "For one wave instruction, on a busy compute unit" },
	{ "seconds", .role = COLUMN_VALUE, .type = TYPE_REAL, .unit = UNIT_SECONDS,
	  .better = BETTER_LOWER, .detail = true },
	{ "difference", .role = COLUMN_VALUE, .type = TYPE_REAL, .unit = UNIT_CYCLES,
	  .source = SOURCE_DERIVED, .detail = true,
	  .help = "Between measured and predicted, unsigned" },
	{ "lanes", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true,
	  .help = "The active ones" },
	{ "addresses", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true,
	  .help = "In bytes, of each active lane" },
};

/* The patterns to time on one device, each with its row. */
struct trial {
	const struct opencl_device *device;
	const struct bank_architecture *architecture;
	struct table *table;
	struct bank_probe *probes;
	size_t count;
};

static void add_pattern(struct trial *trial, const struct bank_access *wave, const char *text)
{
	struct bank_probe *probe = ARRAY_APPEND(trial->probes, trial->count);
	struct bank_cost cost = bank_passes(trial->architecture, wave);
	struct row *row = table_add_row(trial->table);
	char *addresses = NULL;

	*probe = (struct bank_probe){ wave->op == BANK_STORE, wave->bytes, wave->active, { 0 } };
	BANK_EACH_LANE (lane, wave->active) {
		probe->address[lane] = wave->address[lane] & ((1U << BANK_OFFSET_BITS) - 1);
		text_append(&addresses, "%s%u", addresses ? " " : "", probe->address[lane]);
	}
	row_set_text(row, "device", trial->device->id);
	row_set_int(row, "pattern", (int64_t)trial->count);
	row_set_text(row, "arch", trial->architecture->id);
	row_set_text(row, "op", bank_op_name(wave->op));
	row_set_int(row, "bytes", wave->bytes);
	row_set_text(row, "text", text);
	row_set_int(row, "passes", cost.passes);
	row_set_real(row, "cycles", cost.cycles);
	row_set_text(row, "lanes", lanes_format(wave->active).text);
	row_set_text(row, "addresses", addresses);
	row_set_source(row, SOURCE_TIMED);
	free(addresses);
}

static bool can_time(const struct bank_access *wave)
{
	uint32_t bits = wave->bytes;

	BANK_EACH_LANE (lane, wave->active)
		bits |= wave->address[lane];
	return wave->op != BANK_ATOMIC && bank_natural_bytes(bits) == wave->bytes;
}

static int add_expressions(struct trial *trial, const struct bank_index_request *request,
			   struct error *err)
{
	struct bank_tallies tallies = { 0 };
	struct bank_trace trace = { 0 };
	int rc = bank_index_trace(request, trial->architecture->wave, &trace, err);

	if (rc == 0)
		bank_tally(trial->architecture, &trace, &tallies);
	for (size_t i = 0; i < tallies.count && rc == 0; i++) {
		if (can_time(&tallies.items[i].worst))
			add_pattern(trial, &tallies.items[i].worst, tallies.items[i].site->text);
		else
			rc = error_set(err, EINVAL,
				       "--measure times aligned loads and stores of 1, 2, 4, 8 or "
				       "16 bytes");
	}
	bank_tallies_release(&tallies);
	bank_trace_release(&trace);
	return rc;
}

static void add_random(struct trial *trial, const struct banks_options *options)
{
	uint64_t seed = options->seed;

	for (uint64_t i = 0; i < options->random_count; i++) {
		struct bank_access wave;
		const char *family = bank_random_access(&seed, trial->architecture->wave, &wave);

		add_pattern(trial, &wave, family);
	}
}

static void record(struct document *document, const struct trial *trial,
		   const struct bank_measurement *measurement, bool is_random)
{
	struct row **rows = trial->table->rows + trial->table->row_count - trial->count;
	const char *name = trial->device->facts.identity.name;
	size_t agreeing = 0;

	for (size_t i = 0; i < trial->count; i++) {
		const struct bank_time *time = &measurement->times[i];
		double difference = fabs(time->cycles - row_real(rows[i], "cycles"));

		row_set_real(rows[i], "measured_cycles", time->cycles);
		row_set_spread(rows[i], "measured_cycles", time->spread);
		row_set_real(rows[i], "seconds", time->seconds);
		row_set_real(rows[i], "difference", difference);
		if (!measurement->counts_cycles)
			row_add_note(rows[i], "measured_cycles", BANK_CLAIMED_CLOCK);
		agreeing += difference < 0.5;
		if (!is_random)
			document_add_summary(
				document, "On %s, %s measures %.2f cycles against %.0f predicted.",
				name, row_text(rows[i], "text"), time->cycles,
				row_real(rows[i], "cycles"));
	}
	if (is_random)
		document_add_summary(
			document,
			"On %s, %zu of %zu random patterns round to the cycles predicted for %s.",
			name, agreeing, trial->count, trial->architecture->id);
	if (agreeing < trial->count)
		document_add_remark(
			document, FINDING_NOTE, "time-differs",
			"On %s, time differs from the prediction. Passes are only a floor on time: "
			"a narrow port or other work on the GPU adds to it. --discover tests the "
			"rule itself.",
			name);
}

static int choose_architecture(const struct opencl_device *device, const char *named,
			       const struct bank_architecture **architecture, struct error *err)
{
	const struct bank_architecture **chosen = NULL;
	struct gpu_architecture family;
	int rc = 0;

	if (named) {
		rc = bank_architectures_choose(named, &chosen, err);
		if (rc < 0)
			return rc;
		*architecture = chosen[0];
		if (!chosen[0] || chosen[1])
			rc = error_set(err, EINVAL, "--measure takes one architecture");
		free(chosen);
		return rc;
	}
	*architecture = bank_architecture_find(device->facts.identity.name);
	if (!*architecture && gpu_architecture_recognise(&device->facts.identity, &family))
		*architecture = bank_architecture_find(family.id);
	if (*architecture)
		return 0;
	if (device->facts.kind == OPENCL_CPU)
		return error_set(err, ENODATA, "it is a CPU");
	return error_set(err, EINVAL,
			 "no bank rule is known for %s; name one with --arch, or use --discover",
			 device->facts.identity.name);
}

static int measure(struct document *document, const struct banks_options *options,
		   struct trial *trial, struct error *err)
{
	struct bank_measurement measurement = { .wave = trial->architecture->wave };
	int rc = 0;

	trial->table = document_add_table(document, "timed_accesses", "Predicted and measured",
					  columns, ARRAY_LENGTH(columns));
	if (options->random_count)
		add_random(trial, options);
	else
		rc = add_expressions(trial, &options->index, err);
	measurement.probes = trial->probes;
	measurement.count = trial->count;
	measurement.times = memory_alloc(trial->count + 1, sizeof(*measurement.times));
	if (rc == 0)
		rc = bank_device_measure(trial->device, &measurement, err);
	if (rc == 0)
		record(document, trial, &measurement, options->random_count);
	for (size_t i = 1; rc == -ENODATA && i <= trial->count; i++)
		row_set_missing(trial->table->rows[trial->table->row_count - i], "measured_cycles",
				"the device has no banked memory");
	if (options->random_count) {
		table_sort_descending(trial->table, "difference");
		table_set_caption(trial->table, "Those furthest from the prediction come first.");
		trial->table->summary_rows = SHOWN_ROWS;
	}
	free(measurement.times);
	free(trial->probes);
	return rc;
}

static bool is_answered(const struct document *document,
			const struct bank_architecture *architecture)
{
	const struct table *accesses = document_table(document, "accesses");

	for (size_t i = 0; accesses && i < accesses->row_count; i++)
		if (text_equal(row_text(accesses->rows[i], "arch"), architecture->id))
			return true;
	return false;
}

static int run_on(struct document *document, const struct banks_options *options,
		  const struct opencl_device *device, struct error *err)
{
	const struct bank_architecture *chosen[2] = { NULL };
	int rc;

	if (options->discover)
		return bank_device_discover(device, document, err);
	rc = choose_architecture(device, options->architectures, &chosen[0], err);
	if (rc == 0 && !options->random_count && !is_answered(document, chosen[0]))
		rc = bank_answer(document, &options->index, chosen, err);
	if (rc < 0)
		return rc;
	return measure(document, options,
		       &(struct trial){ .device = device, .architecture = chosen[0] }, err);
}

int banks_run_on_devices(struct invocation *call, const struct banks_options *options,
			 struct error *err)
{
	const struct opencl_device **devices = NULL;
	struct device_choice choice = call->devices;
	struct opencl_list list = { 0 };
	int rc;

	if (choice.kind == DEVICE_CPU)
		return error_set(err, EINVAL,
				 "a CPU has no banked local memory; name the device to load with "
				 "-d gpu or -d P:D");
	if (choice.kind == DEVICE_ALL)
		choice.kind = DEVICE_GPU;
	rc = opencl_list_devices(NULL, &list, err);
	if (rc >= 0)
		rc = opencl_choose(&list, &choice, &devices, err);
	for (size_t i = 0; rc >= 0 && devices[i]; i++) {
		rc = run_on(call->document, options, devices[i], err);
		if (rc != -ENODATA)
			continue;
		error_format(err, "%s has no banked local memory: %s.",
			     devices[i]->facts.identity.name, err->message);
		document_add_finding(call->document,
				     &(struct finding){ "no-banks", FINDING_NOTE, err->message,
							.subject = devices[i]->id });
		rc = 0;
	}
	free(devices);
	opencl_list_release(&list);
	return rc < 0 ? rc : 0;
}
