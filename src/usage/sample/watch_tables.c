#include "usage/sample/watch_tables.h"

#include <math.h>
#include <pwd.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

/* A process without samples is listed if it took this much of a CPU, all in the kernel. */
#define LISTED_CPU_SHARE 0.02
#define UNREADABLE_FINDING_SHARE 0.05
#define SUMMARY_NAMES 3

#define KEY(name_, type_)                                            \
	{                                                            \
		.name = (name_), .role = COLUMN_KEY, .type = (type_) \
	}
#define SHARE(name_, heading_, detail_, help_)                                                   \
	{                                                                                        \
		.name = (name_), .heading = (heading_), .role = COLUMN_VALUE, .type = TYPE_REAL, \
		.unit = UNIT_SHARE, .detail = (detail_), .help = (help_)                         \
	}

static const struct column process_columns[] = {
	KEY("pid", TYPE_INT),
	{ .name = "user", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
	{ .name = "command", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "arguments", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
	SHARE("cpu_share", "CPU", false,
	      "CPU time over wall time, the kernel's included; 1 is one CPU"),
};

static const struct column thread_columns[] = {
	KEY("pid", TYPE_INT),
	KEY("thread", TYPE_INT),
	{ .name = "command", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	SHARE("cpu_share", "CPU", false, "Sampled time in user code over wall time; 1 is one CPU"),
};

static const struct column object_columns[] = {
	KEY("pid", TYPE_INT),
	KEY("object", TYPE_TEXT),
	SHARE("time_share", "time", false, "Share of the process's samples"),
};

static const struct column function_columns[] = {
	KEY("pid", TYPE_INT),
	KEY("function", TYPE_TEXT),
	KEY("object", TYPE_TEXT),
	SHARE("time_share", "time", false, "Share of the process's samples"),
};

static const struct column tally_columns[] = {
	{ .name = "widest",
	  .role = COLUMN_VALUE,
	  .type = TYPE_TEXT,
	  .help = "Widest floating-point arithmetic: none, scalar, 128, 256, 512 or amx" },
	SHARE("scalar_share", "scalar", false, "Share of samples in scalar floating-point code"),
	SHARE("simd128_share", "128", false, "Share of samples in 128-bit floating-point code"),
	SHARE("simd256_share", "256", false, "Share of samples in 256-bit floating-point code"),
	SHARE("simd512_share", "512", false, "Share of samples in 512-bit floating-point code"),
	SHARE("amx_share", "AMX", false, "Share of samples in floating-point tile code"),
	SHARE("fma_share", "FMA", false, "Share of the floating-point samples that use FMA"),
	SHARE("integer_simd_share", "int SIMD", false, "Share of samples in integer SIMD code"),
	SHARE("simd_move_share", "moves", false,
	      "Share of samples in code that only moves, compares or shuffles vectors"),
	{ .name = "widest_integer",
	  .role = COLUMN_VALUE,
	  .type = TYPE_TEXT,
	  .detail = true,
	  .help = "Widest integer SIMD outside floating-point code" },
	{ .name = "widest_move",
	  .role = COLUMN_VALUE,
	  .type = TYPE_TEXT,
	  .detail = true,
	  .help = "Widest vector move outside arithmetic" },
	{ .name = "extensions",
	  .role = COLUMN_VALUE,
	  .type = TYPE_TEXT,
	  .help = "Instruction set extensions in the sampled code" },
	SHARE("unreadable_share", "unreadable", true, "Share of samples whose code was not read"),
	{ .name = "samples",
	  .role = COLUMN_LABEL,
	  .type = TYPE_INT,
	  .unit = UNIT_COUNT,
	  .detail = true },
};

static const char *const width_columns[X86_WIDTH_COUNT] = {
	NULL, "scalar_share", "simd128_share", "simd256_share", "simd512_share", "amx_share",
};

static struct table *add_table(struct document *document, const char *id, const char *title,
			       const struct column *columns, size_t count)
{
	document_add_table(document, id, title, columns, count);
	return document_add_table(document, id, title, tally_columns, ARRAY_LENGTH(tally_columns));
}

static void set_extensions(struct row *row, unsigned seen)
{
	char *names = NULL;

	for (int i = X86_EXTENSION_BASE + 1; i < X86_EXTENSION_COUNT; i++)
		if (seen >> i & 1)
			text_append(&names, "%s%s", names ? " " : "", x86_extension_name(i));
	row_set_text(row, "extensions", names ? names : "");
	free(names);
}

static void set_tally(struct row *row, const struct tally *tally)
{
	double periods = (double)tally->periods;
	double floats = (double)tally_sum(tally->floats);

	row_set_source(row, SOURCE_SAMPLED);
	row_set_int(row, "samples", (int64_t)tally->samples);
	row_set_real(row, "unreadable_share", (double)tally->unknown / periods);
	if (tally->unknown == tally->periods) {
		row_set_missing(row, "widest",
				tally->samples ? "its code could not be read" :
						 "no samples: it ran little or no user code");
		return;
	}
	row_set_text(row, "widest", x86_width_name(tally_widest(tally->floats)));
	for (int width = X86_WIDTH_SCALAR; width < X86_WIDTH_COUNT; width++)
		row_set_real(row, width_columns[width], (double)tally->floats[width] / periods);
	row_set_real(row, "fma_share", floats ? (double)tally_sum(tally->fused) / floats : 0);
	row_set_real(row, "integer_simd_share", (double)tally_sum(tally->integers) / periods);
	row_set_real(row, "simd_move_share", (double)tally_sum(tally->moves) / periods);
	row_set_text(row, "widest_integer", x86_width_name(tally_widest(tally->integers)));
	row_set_text(row, "widest_move", x86_width_name(tally_widest(tally->moves)));
	set_extensions(row, tally->extensions);
}

static bool is_listed(const struct roster_process *process, double seconds)
{
	return process->named || (process->standing == ROSTER_WATCHED &&
				  (process->finished.tally.samples ||
				   process->finished.cpu_seconds > LISTED_CPU_SHARE * seconds));
}

/* `names` keeps them, since a look-up can mean reading a file or asking a server. */
static const char *user_name(struct map *names, uid_t uid)
{
	if (!map_get(names, uid)) {
		const struct passwd *user = getpwuid(uid);

		map_put(names, uid, user ? text_copy(user->pw_name) : text_format("%u", uid));
	}
	return map_get(names, uid);
}

static void add_process(struct table *table, const struct roster_process *process, const char *user,
			double seconds)
{
	struct row *row = table_add_row(table);

	row_set_int(row, "pid", process->pid);
	row_set_text(row, "user", user);
	row_set_text(row, "command", process->name);
	row_set_text(row, "arguments", process->arguments);
	row_set_real(row, "cpu_share", process->finished.cpu_seconds / seconds);
	if (process->standing == ROSTER_WATCHED)
		set_tally(row, &process->finished.tally);
	else
		row_set_missing(row, "widest", "it may not be sampled");
}

static void add_threads(struct table *table, const struct roster_process *process,
			double periods_in_stretch)
{
	const struct map_slot *slot;

	for (size_t cursor = 0; (slot = map_next(&process->finished.threads, &cursor));) {
		const struct roster_thread *thread = slot->value;
		struct row *row = table_add_row(table);

		row_set_int(row, "pid", process->pid);
		row_set_int(row, "thread", (int64_t)slot->key);
		row_set_text(row, "command", thread->name[0] ? thread->name : process->name);
		row_set_real(row, "cpu_share", (double)thread->tally.periods / periods_in_stretch);
		set_tally(row, &thread->tally);
	}
}

static void add_code(struct table *table, const struct roster_process *process,
		     enum sites_grouping grouping)
{
	size_t count;
	struct sites_group *groups = sites_group(&process->finished.sites, grouping, &count);

	for (size_t i = 0; i < count; i++) {
		struct row *row = table_add_row(table);

		row_set_int(row, "pid", process->pid);
		if (grouping == SITES_BY_FUNCTION)
			row_set_text(row, "function", groups[i].function);
		row_set_text(row, "object", groups[i].object);
		row_set_real(row, "time_share",
			     (double)groups[i].tally.periods /
				     (double)process->finished.tally.periods);
		set_tally(row, &groups[i].tally);
	}
	free(groups);
}

/* A share that is 0 in every row would only widen the terminal's table. */
static void arrange(struct table *table, const char *largest_first, size_t summary_rows)
{
	table_sort_descending(table, largest_first);
	table->summary_rows = summary_rows;
	for (size_t i = 0; i < table->column_count; i++) {
		struct column *column = &table->columns[i];
		bool is_empty = column->unit == UNIT_SHARE;

		for (size_t j = 0; is_empty && j < table->row_count; j++)
			is_empty = !(row_real(table->rows[j], column->name) > 0);
		column->detail |= is_empty;
	}
}

static const struct roster_process *process_in(const struct roster *roster, const struct row *row)
{
	return map_get(&roster->processes, row_int(row, "pid"));
}

static void add_details(struct document *document, const struct roster *roster, double seconds,
			const struct watch_detail *detail)
{
	const struct table *processes = document_table(document, "processes");
	struct table *objects;
	struct table *functions;

	if (detail->threads) {
		struct table *threads = add_table(document, "threads", "Threads", thread_columns,
						  ARRAY_LENGTH(thread_columns));

		for (size_t i = 0; i < processes->row_count; i++)
			add_threads(threads, process_in(roster, processes->rows[i]),
				    seconds / roster->period_seconds);
		arrange(threads, "cpu_share", 0);
	}
	if (!detail->functions_of)
		return;
	objects = add_table(document, "process_objects", "Programs and libraries", object_columns,
			    ARRAY_LENGTH(object_columns));
	functions = add_table(document, "process_functions", "Functions", function_columns,
			      ARRAY_LENGTH(function_columns));
	for (size_t i = 0; i < processes->row_count; i++) {
		const struct roster_process *process = process_in(roster, processes->rows[i]);

		if (detail->functions_of == WATCH_EVERY_PROCESS ||
		    detail->functions_of == process->pid) {
			add_code(objects, process, SITES_BY_OBJECT);
			add_code(functions, process, SITES_BY_FUNCTION);
		}
	}
	arrange(objects, "samples", 10);
	arrange(functions, "samples", 20);
}

/* "512-bit: solver (4711), and 2 more." Returns how many processes it is about. */
static size_t summarise_width(struct document *document, const struct table *table,
			      enum x86_width width)
{
	const char *name = x86_width_name(width);
	char *list = NULL;
	size_t count = 0;

	for (size_t i = 0; i < table->row_count; i++) {
		const struct row *row = table->rows[i];

		if (text_equal(row_text(row, "widest"), name) && count++ < SUMMARY_NAMES)
			text_append(&list, "%s%s (%d%s)", list ? ", " : "",
				    row_text(row, "command"), (int)row_int(row, "pid"),
				    row_real(row, "fma_share") > 0 && width != X86_WIDTH_AMX ?
					    ", with FMA" :
					    "");
	}
	if (count > SUMMARY_NAMES)
		text_append(&list, " and %zu more", count - SUMMARY_NAMES);
	if (count && width == X86_WIDTH_AMX)
		document_add_summary(document, "AMX arithmetic: %s.", list);
	else if (count)
		document_add_summary(document, "%s-bit arithmetic: %s.", name, list);
	free(list);
	return count;
}

static void summarise(struct document *document, const struct table *table)
{
	size_t vectorised = 0;
	size_t unreadable = 0;

	for (int width = X86_WIDTH_AMX; width >= X86_WIDTH_128; width--)
		vectorised += summarise_width(document, table, width);
	if (!vectorised)
		document_add_summary(document,
				     "No sample fell in vector floating-point arithmetic.");
	for (size_t i = 0; i < table->row_count; i++)
		unreadable +=
			row_real(table->rows[i], "unreadable_share") > UNREADABLE_FINDING_SHARE;
	if (unreadable)
		document_add_finding(
			document,
			&(struct finding){
				.id = "code-unreadable",
				.level = FINDING_NOTE,
				.message =
					"Some code could not be read: it is 32-bit, or it is in no "
					"file and its process has ended or may not be traced",
				.remedy =
					"for generated code and deleted libraries, run as root or "
					"with kernel.yama.ptrace_scope=0" });
}

void watch_tables_add(struct document *document, const struct roster *roster, double seconds,
		      const struct watch_detail *detail)
{
	struct table *table = add_table(document, "processes", "Processes", process_columns,
					ARRAY_LENGTH(process_columns));
	struct map user_names = { 0 };
	const struct map_slot *slot;

	for (size_t cursor = 0; (slot = map_next(&roster->processes, &cursor));) {
		const struct roster_process *process = slot->value;

		if (is_listed(process, seconds))
			add_process(table, process, user_name(&user_names, process->uid), seconds);
	}
	map_clear(&user_names, free);
	arrange(table, "cpu_share", 0);
	table_set_caption(table,
			  "The widths are shares of time in floating-point arithmetic; FMA is "
			  "a share of that arithmetic.");
	add_details(document, roster, seconds, detail);
	summarise(document, table);
}
