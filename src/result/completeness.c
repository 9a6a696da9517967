#include "result/completeness.h"

#include "base/text.h"
#include "result/metrics.h"

#define GAP_IDS                                                                                   \
	"program-not-counted processes-still-running ranks-missing markers-damaged markers-full " \
	"markers-other-version marker-counters-lost gpu-not-watched gpu-watch-ended "             \
	"gpu-records-lost"

const struct finding *completeness_gap(const struct document *document)
{
	for (size_t i = 0; i < document->finding_count; i++)
		if (text_matches_any(GAP_IDS, document->findings[i].id, 0))
			return &document->findings[i];
	return NULL;
}

void completeness_mark(struct document *document)
{
	const struct finding *gap = completeness_gap(document);
	struct row_list totals;

	if (!gap)
		return;
	document_set_condition_bool(document, COMPLETENESS_CONDITION, false);
	if (text_starts_with(gap->id, "marker"))
		return;
	totals = table_rows_with(document_table(document, "metrics"), "region", METRICS_TOTAL);
	for (size_t i = 0; i < totals.count; i++)
		if (row_source(totals.rows[i], NULL) != SOURCE_TIMED &&
		    !row_has(totals.rows[i], "pid"))
			row_add_note(totals.rows[i], NULL, "incomplete: some work was not counted");
}
