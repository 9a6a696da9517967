#include "usage/profile/tables.h"

#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "result/call_paths.h"
#include "usage/profile/columns.h"

#define NAMELESS_SHARE 0.1

void profile_set_spread(struct row *row, uint64_t samples, double share)
{
	if (samples)
		row_set_spread(row, "seconds", sqrt(fmax(0, 1 - share) / (double)samples));
}

static void remark_on_nameless_code(const struct profile *profile, double seconds,
				    struct document *document)
{
	double queued_seconds = profile_total(profile).seconds[PROFILE_QUEUED];
	double nameless_seconds = 0;
	size_t count;
	struct profile_leaf *const *leaves = profile_leaves(profile, &count);

	for (size_t i = 0; i < count; i++) {
		const struct profile_frame *code = leaves[i]->code;

		if (code->object && symbols_is_generated(code->object) &&
		    !symbols_is_named(code->object, code->offset))
			nameless_seconds += leaves[i]->time.seconds[PROFILE_OWN];
	}
	if (nameless_seconds > NAMELESS_SHARE * (seconds - queued_seconds))
		document_add_remark(
			document, FINDING_NOTE, "nameless-code",
			"%.0f%% of the time is in generated code that nothing names. Have "
			"the program write a perf map: node --perf-basic-prof, or "
			"DOTNET_PerfMapEnabled=1.",
			100 * nameless_seconds / seconds);
}

static void add_charts(struct document *document)
{
	static const struct chart charts[] = {
		{ CHART_FLAME, .table = CALL_PATHS_TABLE, .y = "seconds", .label = "path",
		  .shade = "object", .detail = true },
		{ CHART_TIMELINE, .table = "thread_timeline", .x = "start", .y = "end",
		  .series = "name,thread", .label = "function", .shade = "state", .detail = true },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(charts); i++)
		if (document_table(document, charts[i].table))
			document_add_chart(document, &charts[i]);
}

void profile_tabulate_paths(const struct profile *profile, enum source source,
			    struct document *document)
{
	struct profile_outline outline;

	profile_outline_make(&outline, profile);
	if (outline.root.child_count) {
		profile_tabulate_call_paths(&outline, source, document);
		profile_tabulate_lines(profile, &outline, source, document);
		profile_tabulate_system_time(profile, source, document);
		profile_tabulate_timeline(profile, &outline, document);
		add_charts(document);
		profile_outline_describe(&outline, document);
		remark_on_nameless_code(profile, outline.root.inclusive.seconds, document);
	}
	if (profile_lacks_python(profile))
		document_add_remark(document, FINDING_NOTE, "python-version",
				    "Python's own functions are missing from the call paths, since "
				    "they can be read only from CPython 3.10 to 3.14.");
	profile_outline_release(&outline);
}

void profile_copy_paths(const struct document *from, struct document *document)
{
	static const char *const tables[] = { CALL_PATHS_TABLE, "source_lines", "system_time",
					      "thread_timeline" };

	for (size_t i = 0; i < ARRAY_LENGTH(tables); i++)
		if (document_table(from, tables[i]))
			document_copy_table(document, document_table(from, tables[i]))->detail =
				true;
	add_charts(document);
	for (size_t i = 0; i < from->listing_count; i++)
		if (text_equal(from->listings[i].id, "hot_paths"))
			document_copy_listing(document, &from->listings[i]);
}
