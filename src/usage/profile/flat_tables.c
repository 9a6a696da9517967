/* A profile without its callers: time by function, by source line and by system call. */
#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "usage/profile/columns.h"

#define FUNCTION_LINE_SHARE                                                  \
	0.01 /* a function with less gets no line, which may be slow to find \
	      */
#define LEAST_LINE_SHARE 0.001
#define SUMMARY_FUNCTIONS 10
#define SUMMARY_CALLS 5

/* The leaves or sites that make one row. */
struct group {
	struct profile_time time;
	struct symbol_line line;
	const char *name;
	const struct profile_site *hottest;
	int system_call;
};

/* In order of first appearance. */
struct groups {
	struct map by_key;
	struct group **items;
	size_t count;
};

static struct group *add_to_group(struct groups *groups, uint64_t first_key, uint64_t second_key,
				  const struct profile_time *time)
{
	const uint64_t keys[] = { first_key, second_key };
	uint64_t key = hash_words(HASH_START, keys, sizeof(keys));
	struct group *group = map_get(&groups->by_key, key);

	if (!group) {
		group = memory_alloc(1, sizeof(*group));
		map_put(&groups->by_key, key, group);
		*ARRAY_APPEND(groups->items, groups->count) = group;
	}
	profile_time_add(&group->time, time);
	return group;
}

static void release_groups(struct groups *groups)
{
	map_clear(&groups->by_key, free);
	free(groups->items);
}

static double in_user_code(const double seconds[PROFILE_KIND_COUNT])
{
	return seconds[PROFILE_OWN] + seconds[PROFILE_SPIN];
}

static double in_kernel(const double seconds[PROFILE_KIND_COUNT])
{
	return seconds[PROFILE_FAULTS] + seconds[PROFILE_SYSTEM];
}

static const struct column function_columns[] = {
	PROFILE_KEY_COLUMN("function", TYPE_TEXT),
	PROFILE_KEY_COLUMN("object", TYPE_TEXT),
	PROFILE_WALL_COLUMN,
	PROFILE_TIME_COLUMN("cpu_seconds", "CPU time", "Summed over threads"),
	{ .name = "threads",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_RATIO,
	  .help = "Mean number that worked at once" },
	{ .name = "samples", .role = COLUMN_LABEL, .type = TYPE_INT, .unit = UNIT_COUNT },
	{ .name = "spin_share",
	  .heading = "spinning",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_SHARE,
	  .detail = true,
	  .help = "Share of the CPU time spent in spin-waits" },
	{ .name = "file", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
	{ .name = "line",
	  .role = COLUMN_LABEL,
	  .type = TYPE_INT,
	  .detail = true,
	  .help = "Of the most sampled instruction" },
};

static void group_by_function(struct groups *groups, const struct profile_site *site)
{
	const char *name = symbols_function_name(symbols_function(site->object, site->offset));
	struct group *group = add_to_group(
		groups, text_hash(name), text_hash(symbols_object_name(site->object)), &site->time);

	group->name = name;
	if (!group->hottest || in_user_code(site->time.thread_seconds) >
				       in_user_code(group->hottest->time.thread_seconds))
		group->hottest = site;
}

static void add_function(struct table *table, enum source source, const struct group *group,
			 const struct profile_time *total, double scale)
{
	const struct profile_time *time = &group->time;
	const struct profile_site *hottest = group->hottest;
	double cpu_seconds = in_user_code(time->thread_seconds);
	double share = cpu_seconds / in_user_code(total->thread_seconds);
	struct row *row = table_add_row(table);
	struct symbol_line line;

	row_set_text(row, "function", group->name);
	row_set_text(row, "object", symbols_object_name(hottest->object));
	row_set_real(row, "seconds", in_user_code(time->seconds) * scale);
	/* A time with no sample of its own is no surer than a time with one. */
	profile_set_spread(row, time->samples ?: 1,
			   cpu_seconds / (in_user_code(total->thread_seconds) +
					  in_kernel(total->thread_seconds)));
	row_set_real(row, "cpu_seconds", cpu_seconds);
	if (time->seconds[PROFILE_OWN] > 0)
		row_set_real(
			row, "threads",
			fmax(1, time->thread_seconds[PROFILE_OWN] / time->seconds[PROFILE_OWN]));
	row_set_int(row, "samples", (int64_t)time->samples);
	row_set_real(row, "spin_share", time->thread_seconds[PROFILE_SPIN] / cpu_seconds);
	if (share >= FUNCTION_LINE_SHARE &&
	    (share >= PROFILE_SYSTEM_DEBUG_SHARE || !symbols_debug_is_of_system(hottest->object)) &&
	    symbols_line(hottest->object, hottest->offset, &line)) {
		row_set_text(row, "file", line.file);
		row_set_int(row, "line", line.line);
	}
	row_set_source(row, source);
}

static void add_other(struct table *table, const char *name, double seconds, double cpu_seconds)
{
	struct row *row;

	if (seconds <= 0 && !(cpu_seconds > 0))
		return;
	row = table_add_row(table);
	row_set_text(row, "function", name);
	row_set_real(row, "seconds", seconds);
	row_set_real(row, "cpu_seconds", cpu_seconds);
	row_set_source(row, SOURCE_DERIVED);
}

void profile_tabulate_functions(const struct profile *profile, enum source source,
				double wall_seconds, struct document *document)
{
	struct table *table = document_add_table(document, "profile", "Time per function",
						 function_columns, ARRAY_LENGTH(function_columns));
	struct profile_time total = profile_total(profile);
	struct profile_time nowhere;
	double sampled_seconds = profile_program_seconds(total.seconds);
	double scale = fmin(1, wall_seconds / sampled_seconds);
	struct groups groups = { 0 };
	size_t count;
	struct profile_site *sites = profile_sites(profile, &count);

	for (size_t i = 0; i < count; i++)
		if (sites[i].object && in_user_code(sites[i].time.thread_seconds) > 0)
			group_by_function(&groups, &sites[i]);
	for (size_t i = 0; i < groups.count; i++)
		add_function(table, source, groups.items[i], &total, scale);
	add_other(table, PROFILE_KERNEL, in_kernel(total.seconds) * scale,
		  in_kernel(total.thread_seconds));
	add_other(table, PROFILE_OFF_CPU,
		  (total.seconds[PROFILE_WAIT] + total.seconds[PROFILE_QUEUED]) * scale, 0);
	nowhere = profile_sites_within(sites, count, NULL, 0, 1);
	add_other(table, PROFILE_NOT_SAMPLED,
		  fmax(0, wall_seconds - sampled_seconds) + in_user_code(nowhere.seconds) * scale,
		  sampled_seconds > 0 ? in_user_code(nowhere.thread_seconds) : NAN);
	table_sort_descending(table, "seconds");
	table->summary_rows = SUMMARY_FUNCTIONS;
	release_groups(&groups);
	free(sites);
}

static const struct column line_columns[] = {
	PROFILE_KEY_COLUMN("file", TYPE_TEXT),
	PROFILE_KEY_COLUMN("line", TYPE_INT),
	{ .name = "function", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	PROFILE_WALL_COLUMN,
	PROFILE_THREAD_COLUMN,
};

static void group_by_line(struct groups *groups, const char *function, struct symbol_line line,
			  const struct profile_time *time)
{
	struct group *group;

	if (!line.file || !line.line)
		return;
	group = add_to_group(groups, text_hash(line.file), line.line, time);
	group->name = function;
	group->line = line;
}

/* A line of Python's gets all that happens until the next Python frame. One of other code gets its
 * own instructions, and the page faults that they take. */
static void group_leaf_by_line(struct groups *groups, struct profile_outline *outline,
			       const struct profile_leaf *leaf)
{
	const struct profile_path *path = leaf->path;
	const struct profile_names *names;
	struct profile_time own = leaf->time;

	while (path && path->frame->kind != PROFILE_FRAME_PYTHON)
		path = path->caller;
	if (path) {
		group_by_line(groups, path->frame->name,
			      (struct symbol_line){ path->frame->file, path->frame->line },
			      &leaf->time);
		if (path == leaf->path)
			return;
	}
	for (int kind = PROFILE_SYSTEM; kind < PROFILE_KIND_COUNT; kind++)
		own.seconds[kind] = own.thread_seconds[kind] = 0;
	names = profile_outline_names(outline, leaf->code);
	group_by_line(groups, names->items[names->count - 1].text,
		      names->items[names->count - 1].line, &own);
}

void profile_tabulate_lines(const struct profile *profile, struct profile_outline *outline,
			    enum source source, struct document *document)
{
	struct groups groups = { 0 };
	struct table *table = NULL;
	size_t count;
	struct profile_leaf *const *leaves = profile_leaves(profile, &count);

	for (size_t i = 0; i < count; i++)
		group_leaf_by_line(&groups, outline, leaves[i]);
	for (size_t i = 0; i < groups.count; i++) {
		const struct group *group = groups.items[i];
		double seconds = profile_program_seconds(group->time.seconds);
		struct row *row;

		if (seconds <= LEAST_LINE_SHARE * outline->root.inclusive.seconds)
			continue;
		table = document_add_table(document, "source_lines", "Time per source line",
					   line_columns, ARRAY_LENGTH(line_columns));
		row = table_add_row(table);
		row_set_text(row, "file", group->line.file);
		row_set_int(row, "line", group->line.line);
		row_set_text(row, "function", group->name);
		row_set_real(row, "seconds", seconds);
		row_set_real(row, "thread_seconds",
			     profile_program_seconds(group->time.thread_seconds));
		row_set_source(row, source);
	}
	if (table) {
		table_sort_descending(table, "seconds");
		table->detail = true;
	}
	release_groups(&groups);
}

static const struct column system_columns[] = {
	PROFILE_KEY_COLUMN("frame", TYPE_TEXT),
	PROFILE_WALL_COLUMN,
	PROFILE_THREAD_COLUMN,
	{ .name = "faults", .role = COLUMN_VALUE, .type = TYPE_INT, .unit = UNIT_COUNT },
};

static void add_system_rows(struct table *table, const struct profile *profile,
			    enum profile_kind kind, enum source source)
{
	bool has_calls = kind == PROFILE_SYSTEM || kind == PROFILE_WAIT;
	struct groups groups = { 0 };
	size_t count;
	struct profile_leaf *const *leaves = profile_leaves(profile, &count);

	for (size_t i = 0; i < count; i++) {
		int call = has_calls ? leaves[i]->system_call : PROFILE_NO_CALL;

		add_to_group(&groups, (uint64_t)call, 0, &leaves[i]->time)->system_call = call;
	}
	for (size_t i = 0; i < groups.count; i++) {
		const struct profile_time *time = &groups.items[i]->time;
		char *frame = profile_kind_frame(kind, groups.items[i]->system_call);

		if (time->thread_seconds[kind] > 0 ||
		    (kind == PROFILE_FAULTS && time->faults > 0)) {
			struct row *row = table_add_row(table);

			row_set_text(row, "frame", frame);
			row_set_real(row, "seconds", time->seconds[kind]);
			row_set_real(row, "thread_seconds", time->thread_seconds[kind]);
			if (kind == PROFILE_FAULTS && time->faults > 0)
				row_set_int(row, "faults", llround(time->faults));
			row_set_source(row, source);
		}
		free(frame);
	}
	release_groups(&groups);
}

void profile_tabulate_system_time(const struct profile *profile, enum source source,
				  struct document *document)
{
	struct table *table = document_add_table(document, "system_time", "Kernel time and waiting",
						 system_columns, ARRAY_LENGTH(system_columns));

	for (int kind = PROFILE_SPIN; kind < PROFILE_PROGRAM_KINDS; kind++)
		add_system_rows(table, profile, kind, source);
	table_sort_descending(table, "seconds");
	table->summary_rows = SUMMARY_CALLS;
	table->detail = true;
}
