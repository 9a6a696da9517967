#include "usage/profile/tables.h"

#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "result/call_paths.h"
#include "usage/profile/columns.h"

void profile_set_spread(struct row *row, const char *column, uint64_t samples, double share)
{
	if (samples)
		row_set_spread(row, column, sqrt(fmax(0, 1 - share) / (double)samples));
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
		profile_outline_describe(&outline, document);
	}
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
	for (size_t i = 0; i < from->listing_count; i++)
		if (text_equal(from->listings[i].id, "hot_paths"))
			document_copy_listing(document, &from->listings[i]);
}

void profile_remark_on_python(struct document *document)
{
	document_add_remark(
		document, FINDING_NOTE, "python-version",
		"Python's own functions are missing from the call paths, since they can "
		"be read only from CPython 3.10 to 3.14.");
}
