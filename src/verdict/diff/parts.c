#include "verdict/diff/parts.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "result/metrics.h"
#include "usage/profile/tables.h"

/* Matching loops takes time with the square of their number. No report lists as many. */
#define MOST_LOOPS 1000

/* With less of its instructions outside its loops, all of a function's time is theirs. */
#define NEGLIGIBLE_REST 0.02

#define QUEUED_FRAME "[waiting: CPU]"
#define SPINNING_FRAME "[waiting: spinning]"

/* Their time is that of the parts for the kernel and for waiting. */
#define CAUSES_OUTSIDE_CODE "page-faults system-calls waiting"

static const char *const count_columns[DIFF_COUNT_KINDS] = {
	[DIFF_INSTRUCTIONS] = "instructions",	[DIFF_FLOPS] = "flops",
	[DIFF_LOAD_BYTES] = "load_bytes",	[DIFF_STORE_BYTES] = "store_bytes",
	[DIFF_L2_BYTES] = "l2_bytes",		[DIFF_DRAM_BYTES] = "dram_bytes",
	[DIFF_SHARED_PASSES] = "shared_passes", [DIFF_FAULTS] = "faults",
};

static const char *const passes_columns[] = {
	[DIFF_PART_FUNCTION] = "calls",
	[DIFF_PART_LOOP] = "iterations",
	[DIFF_PART_KERNEL] = "launches",
};

/* The length of a suffix such as ".constprop.0" or " [clone .cold]" that starts here, or 0. */
static size_t suffix_length(const char *text)
{
	static const char *const suffixes[] = { ".constprop",  ".isra",	       ".part",
						".cold",       ".lto_priv",    ".llvm",
						".localalias", ".specialized", ".__uniq" };
	size_t length = 0;

	if (text_starts_with(text, " [clone ")) {
		length = suffix_length(text + strlen(" [clone "));
		return length && text[strlen(" [clone ") + length] == ']' ?
			       strlen(" [clone ]") + length :
			       0;
	}
	for (size_t i = 0; *text == '.' && i < ARRAY_LENGTH(suffixes); i++)
		if (text_starts_with(text, suffixes[i]))
			length = strlen(suffixes[i]);
	if (length && text[length] == '.' && isdigit((unsigned char)text[length + 1]))
		length += 1 + strspn(text + length + 1, "0123456789");
	return strchr(". ]", text[length]) ? length : 0;
}

static char *plain_name(const char *function)
{
	char *name = text_copy(function);
	char *to = name;

	while (*function) {
		size_t dropped = suffix_length(function);

		function += dropped;
		if (!dropped)
			*to++ = *function++;
	}
	*to = '\0';
	return name;
}

static char *key_of(const char *object, const char *function, const char *place)
{
	return text_format("%s\n%s\n%s", object ?: "", function ?: "", place ?: "");
}

struct diff_part *diff_parts_find(const struct diff_parts *parts, const char *object,
				  const char *function, const char *offset)
{
	char *key = key_of(object, function, offset);
	const json_t *position = json_object_get(parts->index, key);

	free(key);
	return position && parts->items ? parts->items[json_integer_value(position)] : NULL;
}

static void file_under(struct diff_parts *parts, char *key, json_t *position)
{
	json_object_set(parts->index, key, position);
	free(key);
}

/* A compiler's clones of one function are one part, as are its versions of one line's loop. */
static struct diff_part *part_of(struct diff_parts *parts, struct diff_part wanted)
{
	char *name = plain_name(wanted.function);
	char *place = wanted.file ? text_format("%s:%lld", wanted.file, (long long)wanted.line) :
				    text_copy(wanted.offset);
	char *key = key_of(wanted.object, name, place);
	json_t *position = json_incref(json_object_get(parts->index, key));
	struct diff_part *part;

	if (!position) {
		position = json_integer((json_int_t)parts->count);
		part = *ARRAY_APPEND(parts->items, parts->count) = memory_alloc(1, sizeof(*part));
		*part = wanted;
		part->name = text_copy(name);
		part->causes = memory_require(json_object());
		part->width_bits = NAN;
		for (size_t i = 0; i < DIFF_COUNT_KINDS; i++)
			part->counts[i] = NAN;
	}
	part = parts->items[json_integer_value(position)];
	file_under(parts, key, position);
	file_under(parts, key_of(wanted.object, wanted.function, wanted.offset), position);
	json_decref(position);
	free(place);
	free(name);
	return part;
}

static struct diff_part *function_of(struct diff_parts *parts, const struct row *row)
{
	return part_of(parts,
		       (struct diff_part){ .function = row_optional_text(row, "function") ?: "",
					   .object = row_optional_text(row, "object") });
}

static void add_to(double *sum, double value)
{
	if (value >= 0)
		*sum = fmax(*sum, 0) + value;
}

static void add_counts(struct diff_part *part, const struct row *row)
{
	for (size_t i = 0; i < DIFF_COUNT_KINDS; i++)
		add_to(&part->counts[i],
		       row_optional_real(row, count_columns[i] ?: passes_columns[part->kind]));
}

/* That which does most of its FLOPs. */
static double width_of_function(const struct row *row)
{
	static const char *const columns[][2] = {
		{ "flops_dp_scalar", "flops_sp_scalar" },
		{ "flops_dp_128", "flops_sp_128" },
		{ "flops_dp_256", "flops_sp_256" },
		{ "flops_dp_512", "flops_sp_512" },
	};
	static const double bits[] = { 0, 128, 256, 512 };

	for (size_t i = 0; i < ARRAY_LENGTH(columns); i++)
		if (row_optional_real(row, columns[i][0]) + row_optional_real(row, columns[i][1]) >
		    row_optional_real(row, "flops") / 2)
			return bits[i];
	return NAN;
}

static void read_functions(struct diff_parts *parts, const struct table *table)
{
	for (size_t i = 0; table && i < table->row_count; i++) {
		struct diff_part *part = function_of(parts, table->rows[i]);

		add_counts(part, table->rows[i]);
		if (isnan(part->width_bits))
			part->width_bits = width_of_function(table->rows[i]);
	}
}

static double queued_seconds(const struct document *result)
{
	const struct row_list rows =
		table_rows_with(document_table(result, "system_time"), "frame", QUEUED_FRAME);

	return rows.count ? fmax(row_optional_real(rows.rows[0], "seconds"), 0) : 0;
}

/* Waiting for a CPU is no part of a program. It stretches all the parts alike. */
static void read_profile(struct diff_parts *parts, const struct table *table, double seconds)
{
	struct diff_part *off_cpu;
	double sum = 0;

	for (size_t i = 0; table && i < table->row_count; i++)
		add_to(&function_of(parts, table->rows[i])->seconds,
		       row_optional_real(table->rows[i], "seconds"));
	off_cpu = diff_parts_find(parts, NULL, PROFILE_OFF_CPU, NULL);
	if (off_cpu)
		off_cpu->seconds = fmax(off_cpu->seconds - queued_seconds(parts->result), 0);
	for (size_t i = 0; i < parts->count; i++)
		sum += parts->items[i]->seconds;
	parts->are_timed = sum > 0;
	parts->time_scale = sum > 0 && seconds > 0 ? seconds / sum : 1;
	for (size_t i = 0; i < parts->count; i++)
		parts->items[i]->seconds *= parts->time_scale;
}

static void read_loops(struct diff_parts *parts, const struct table *table)
{
	for (size_t i = 0; i < table->row_count && i < MOST_LOOPS; i++) {
		const struct row *row = table->rows[i];
		struct diff_part *loop = part_of(
			parts, (struct diff_part){
				       .kind = DIFF_PART_LOOP,
				       .function = row_optional_text(row, "function") ?: "",
				       .object = row_optional_text(row, "object"),
				       .offset = row_optional_text(row, "offset") ?: "?",
				       .file = row_optional_text(row, "file"),
				       .line = row_has(row, "line") ? row_int(row, "line") : 0,
				       .owner = function_of(parts, row),
			       });

		if (loop->kind != DIFF_PART_LOOP)
			continue;
		loop->owner->has_loops = true;
		add_counts(loop, row);
		add_to(&loop->seconds, row_optional_real(row, "seconds") * parts->time_scale);
		if (isnan(loop->width_bits) && row_optional_text(row, "widest"))
			loop->width_bits = row_is_marked(row, "vectorised") ?
						   strtod(row_text(row, "widest"), NULL) :
						   0;
	}
}

static void read_kernels(struct diff_parts *parts, const struct table *table)
{
	for (size_t i = 0; table && i < table->row_count; i++) {
		const struct row *row = table->rows[i];
		struct diff_part *kernel;

		if (!row_optional_text(row, "kernel") ||
		    text_equal(row_text(row, "kernel"), METRICS_TOTAL))
			continue;
		kernel = part_of(parts,
				 (struct diff_part){ .kind = DIFF_PART_KERNEL,
						     .function = row_text(row, "kernel"),
						     .object = row_optional_text(row, "device"),
						     .bound = row_optional_text(row, "bound") });
		add_counts(kernel, row);
		add_to(&kernel->seconds, row_optional_real(row, "seconds"));
		parts->are_timed |= kernel->seconds > 0;
	}
}

static void add_cause(struct diff_part *part, const char *cause, double seconds)
{
	if (part && isfinite(seconds))
		json_object_set_new(
			part->causes, cause,
			json_real(json_number_value(json_object_get(part->causes, cause)) +
				  seconds));
}

static void read_causes(struct diff_parts *parts, const struct table *table)
{
	for (size_t i = 0; table && i < table->row_count; i++) {
		const struct row *row = table->rows[i];
		const char *cause = row_optional_text(row, "cause") ?: "";
		double seconds = row_optional_real(row, "seconds") * parts->time_scale;
		struct diff_part *part = diff_parts_find(parts, row_optional_text(row, "object"),
							 row_optional_text(row, "function"),
							 row_optional_text(row, "loop"));

		if (!part || text_matches_any(CAUSES_OUTSIDE_CODE, cause, 0))
			continue;
		add_cause(part, cause, seconds);
		add_cause(part->owner, cause, -seconds);
	}
}

static void read_gpu_causes(struct diff_parts *parts, const struct table *table)
{
	for (size_t i = 0; table && i < table->row_count; i++)
		add_cause(diff_parts_find(parts, row_optional_text(table->rows[i], "device"),
					  row_optional_text(table->rows[i], "kernel"), NULL),
			  row_optional_text(table->rows[i], "cause") ?: "",
			  row_optional_real(table->rows[i], "seconds"));
}

/* Frames such as "[kernel: write]" and "[waiting: poll]" are the causes of those two parts. */
static void read_system_time(struct diff_parts *parts, const struct table *table)
{
	for (size_t i = 0; table && i < table->row_count; i++) {
		const struct row *row = table->rows[i];
		const char *frame = row_optional_text(row, "frame") ?: "";
		const char *name = strchr(frame, ':') ?: frame;
		struct diff_part *part = diff_parts_find(
			parts, NULL,
			text_starts_with(frame, "[waiting") ? PROFILE_OFF_CPU : PROFILE_KERNEL,
			NULL);
		char *cause;

		if (!part || text_equal(frame, QUEUED_FRAME) || text_equal(frame, SPINNING_FRAME))
			continue;
		name += strspn(name, "[: ");
		cause = text_format("time in %.*s", (int)strcspn(name, "]"), name);
		add_cause(part, cause, row_optional_real(row, "seconds") * parts->time_scale);
		add_to(&part->counts[DIFF_FAULTS], row_optional_real(row, "faults"));
		free(cause);
	}
}

static bool has_rest(const struct diff_part *function)
{
	return !(function->counts[DIFF_INSTRUCTIONS] <
		 NEGLIGIBLE_REST * function->whole_counts[DIFF_INSTRUCTIONS]);
}

/* The times of a function and of its loops can be from different runs. The function's stands. */
static void share_time_with_loops(const struct diff_parts *parts, struct diff_part *function)
{
	double in_loops = 0;
	double scale;

	for (size_t i = 0; i < parts->count; i++)
		in_loops += parts->items[i]->owner == function ? parts->items[i]->seconds : 0;
	if (in_loops <= 0)
		return;
	scale = has_rest(function) ? fmin(function->seconds / in_loops, 1) :
				     function->seconds / in_loops;
	for (size_t i = 0; i < parts->count; i++)
		parts->items[i]->seconds *= parts->items[i]->owner == function ? scale : 1;
	function->seconds = fmax(function->seconds - in_loops * scale, 0);
}

static void take_loops_out(const struct diff_parts *parts)
{
	for (size_t i = 0; i < parts->count; i++)
		memcpy(parts->items[i]->whole_counts, parts->items[i]->counts,
		       sizeof(parts->items[i]->counts));
	for (size_t i = 0; i < parts->count; i++) {
		const struct diff_part *loop = parts->items[i];

		for (size_t j = 0; loop->owner && j < DIFF_COUNT_KINDS; j++)
			loop->owner->counts[j] -= j == DIFF_PASSES ? 0 : loop->counts[j];
	}
	for (size_t i = 0; i < parts->count; i++) {
		if (!parts->items[i]->has_loops)
			continue;
		parts->items[i]->width_bits = NAN;
		share_time_with_loops(parts, parts->items[i]);
	}
}

bool diff_parts_have_loops(const struct document *result)
{
	const struct table *loops = document_table(result, "loops");

	return loops && (table_column(loops, "seconds") || !document_table(result, "profile"));
}

struct diff_parts diff_parts_read(const struct document *result, double seconds, bool with_loops)
{
	struct diff_parts parts = { .result = result, .index = memory_require(json_object()) };

	read_functions(&parts, document_table(result, "functions"));
	read_profile(&parts, document_table(result, "profile"), seconds);
	if (with_loops)
		read_loops(&parts, document_table(result, "loops"));
	read_kernels(&parts, document_table(result, "gpu_kernels"));
	read_causes(&parts, document_table(result, "causes"));
	read_gpu_causes(&parts, document_table(result, "gpu_causes"));
	read_system_time(&parts, document_table(result, "system_time"));
	take_loops_out(&parts);
	return parts;
}

void diff_parts_release(struct diff_parts *parts)
{
	for (size_t i = 0; i < parts->count; i++) {
		json_decref(parts->items[i]->causes);
		free(parts->items[i]->name);
		free(parts->items[i]);
	}
	json_decref(parts->index);
	free(parts->items);
}
