/* Charts of what ran when, as the lanes and spans that timeline.js draws. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "render/html/html.h"
#include "render/short_names.h"

#define NAME_CELLS 60
#define LONGEST_SECONDS 1e9

struct timeline {
	struct html_texts lanes;
	struct html_texts labels;
	struct html_texts kinds;
	json_t *spans;
	struct short_names names;
};

/* As whole numbers, since the page's data keeps too few digits of a real one for a short span. */
static json_int_t nanoseconds(double seconds)
{
	return llround(fmin(fmax(seconds, 0), LONGEST_SECONDS) * 1e9);
}

static void add_span(struct timeline *timeline, const struct chart *chart, const struct row *row)
{
	double start = row_optional_real(row, chart->x);
	double end = row_optional_real(row, chart->y);
	const char *label = row_optional_text(row, chart->label) ?: "";
	char *lane;

	if (!(end >= start) || !plot_takes_row(chart, row))
		return;
	lane = plot_name_row(row, chart->series);
	json_array_append_new(
		timeline->spans,
		json_pack("[OOOII]", html_intern(&timeline->lanes, lane),
			  html_intern(&timeline->labels, short_names_get(&timeline->names, label)),
			  html_intern(&timeline->kinds, row_optional_text(row, chart->shade)),
			  nanoseconds(start), nanoseconds(end)));
	free(lane);
}

static void write_captions(const struct html_page *page)
{
	for (size_t i = 0; i < page->document->chart_count; i++) {
		const struct chart *chart = &page->document->charts[i];
		const struct table *table = document_table(page->document, chart->table);

		if (chart->kind == CHART_TIMELINE && table)
			html_element(page->out, "p", "footnote", table->caption);
	}
}

void html_timelines(const struct html_page *page)
{
	const struct document *document = page->document;
	struct timeline timeline = { .spans = memory_require(json_array()),
				     .names.cells = NAME_CELLS };

	for (const struct chart *chart = document->charts;
	     chart < document->charts + document->chart_count; chart++) {
		const struct table *table = document_table(document, chart->table);

		for (size_t i = 0; chart->kind == CHART_TIMELINE && table && i < table->row_count;
		     i++)
			add_span(&timeline, chart, table->rows[i]);
	}
	fputs("<figure class=\"timeline\"", page->out);
	html_data(page->out, "data-timeline",
		  json_pack("{sosososo}", "lanes", html_texts_finish(&timeline.lanes), "labels",
			    html_texts_finish(&timeline.labels), "kinds",
			    html_texts_finish(&timeline.kinds), "spans", timeline.spans));
	fputs("><noscript>The timeline needs JavaScript.</noscript></figure>\n", page->out);
	write_captions(page);
	short_names_release(&timeline.names);
}
