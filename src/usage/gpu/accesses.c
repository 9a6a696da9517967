#include "usage/gpu/accesses.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/banks/tables.h"

#define NOTABLE_EXCESS 1.05

/* The instructions of one kind and width on one line. */
struct access {
	const struct sass_instruction *instruction;
	double instructions;
	double passes;
	double ideal_passes;
};

struct accesses {
	struct access *items;
	size_t count;
	const char *obstacle; /* why some are missing, or NULL */
};

static const char *op_of(const struct sass_instruction *instruction)
{
	if (instruction->meaning.kind == SASS_SHARED_LOAD)
		return "load";
	return instruction->meaning.kind == SASS_SHARED_STORE ? "store" : "atomic";
}

static struct access *access_at(struct accesses *accesses,
				const struct sass_instruction *instruction)
{
	struct access *access;

	for (size_t i = 0; i < accesses->count; i++) {
		const struct sass_instruction *other = accesses->items[i].instruction;

		if (other->line == instruction->line &&
		    other->meaning.kind == instruction->meaning.kind &&
		    other->meaning.bytes == instruction->meaning.bytes)
			return &accesses->items[i];
	}
	access = ARRAY_APPEND(accesses->items, accesses->count);
	access->instruction = instruction;
	return access;
}

static void add_code(struct accesses *accesses, const struct gpu_code *code, double launches)
{
	for (size_t i = 0; i < code->step_count; i++) {
		const uint64_t *counts = code->steps[i].counts;
		const struct sass_instruction *instruction =
			sass_at(code->decoded, code->steps[i].offset);
		struct access *access;

		if (counts[CUDA_METRIC_PASSES] && !code->decoded)
			accesses->obstacle = code->failure;
		if (!counts[CUDA_METRIC_PASSES] || !instruction || !instruction->meaning.bytes)
			continue;
		access = access_at(accesses, instruction);
		access->instructions += launches * (double)counts[CUDA_METRIC_WARPS];
		access->passes += launches * (double)counts[CUDA_METRIC_PASSES];
		access->ideal_passes += launches * (double)counts[CUDA_METRIC_IDEAL_PASSES];
	}
}

static struct accesses gather(const struct gpu_kernel *kernel)
{
	struct accesses accesses = { 0 };

	for (size_t i = 0; i < kernel->batch_count; i++) {
		const struct gpu_variant *variant = kernel->batches[i]->variant;
		const struct gpu_work *work = &variant->work;

		if (work->is_library || !variant->facts.shared_bytes)
			continue;
		if (!work->counted)
			accesses.obstacle =
				variant->launches == 1 && !variant->skipped ?
					"a first launch is never counted, so launch it twice" :
					work->no_counts;
		for (size_t j = 0; work->counted && j < work->counted->counts->code_count; j++)
			add_code(&accesses, &work->counted->counts->codes[j],
				 work->scale * (double)kernel->batches[i]->launches);
	}
	return accesses;
}

/* To CUDA, local memory is something else. */
static struct table *open_table(struct document *document)
{
	struct table *table = bank_tables_open_accesses(document, false);

	free(table->title);
	table->title = text_copy("Shared-memory accesses");
	table_set_caption(table,
			  "Passes of one warp instruction, on average, counted on the GPU. Passes "
			  "above the ideal are bank conflicts.");
	return table;
}

static void add_row(struct document *document, const struct gpu_kernel *kernel, const char *name,
		    const struct access *access)
{
	const struct bank_architecture *architecture = bank_architecture_find(kernel->device->name);
	const struct sass_instruction *instruction = access->instruction;
	struct table *table = open_table(document);
	struct row *row = table_add_row(table);

	row_set_source(row, SOURCE_COUNTED);
	row_set_text(row, "arch", architecture ? architecture->id : kernel->device->name);
	row_set_text(row, "kernel", name);
	if (instruction->file) {
		row_set_int(row, "line", instruction->line);
		row_set_text(row, "file", basename(instruction->file));
	} else {
		row_add_note(row, NULL,
			     "its code has no source lines; nvcc adds them with -lineinfo");
	}
	row_set_text(row, "op", op_of(instruction));
	row_set_int(row, "bytes", instruction->meaning.bytes);
	row_set_real(row, "passes", access->passes / access->instructions);
	row_set_real(row, "ideal_passes", access->ideal_passes / access->instructions);
	row_set_real(row, "instructions", access->instructions);
	row_set_real(row, "total_passes", access->passes);
	row_set_real(row, "total_ideal_passes", access->ideal_passes);
}

/* Returns whether it has conflicts. Each device has rows of its own. */
static bool add_kernel(struct document *document, const struct gpu_kernel *kernel,
		       bool names_device)
{
	char *name = text_format("%s%s%s", kernel->name, names_device ? " on " : "",
				 names_device ? kernel->device->id : "");
	struct accesses accesses = gather(kernel);
	double passes = 0, ideal_passes = 0;

	for (size_t i = 0; i < accesses.count; i++) {
		add_row(document, kernel, name, &accesses.items[i]);
		passes += accesses.items[i].passes;
		ideal_passes += accesses.items[i].ideal_passes;
	}
	if (accesses.obstacle)
		document_add_remark(document, FINDING_WARNING, "gpu-kernel-not-counted",
				    "Accesses of %s are missing: %s.", name, accesses.obstacle);
	if (passes > NOTABLE_EXCESS * ideal_passes)
		document_add_summary(document, "%s takes %.1f times the passes that it needs.",
				     name, passes / ideal_passes);
	free(accesses.items);
	free(name);
	return passes > NOTABLE_EXCESS * ideal_passes;
}

static bool has_name(const struct gpu_kernel *kernel, const char *name)
{
	return !name || text_equal(kernel->symbol, name) ||
	       (text_starts_with(kernel->name, name) && strchr("< ", kernel->name[strlen(name)]));
}

size_t gpu_tabulate_accesses(const struct gpu_recording *recording, const char *name,
			     struct document *document)
{
	bool has_conflicts = false;
	size_t count = 0;

	for (size_t i = 0; i < recording->kernel_count; i++) {
		if (!has_name(recording->kernels[i], name))
			continue;
		has_conflicts |=
			add_kernel(document, recording->kernels[i], recording->device_count > 1);
		count++;
	}
	if (count && !has_conflicts)
		document_add_summary(
			document,
			"The CUDA kernels that were counted have no bank conflicts to speak of.");
	if (count)
		document_set_title(document, "Shared-memory banks");
	if (document_table(document, "accesses"))
		bank_tables_share_excess(document);
	return count;
}
