/* A section of the page for each table, with its charts. */
#include "base/text.h"
#include "render/html/code.h"

/* In the order of the page: from the verdict to the code, its callers and its moments. */
enum rank { RANK_OPEN, RANK_CODE, RANK_FLAME, RANK_TIMELINE, RANK_CHARTED, RANK_FOLDED, RANK_NONE };

static const char *title_of(const struct table *table)
{
	return table->title ? table->title : table->id;
}

static const struct chart *first_of_kind(const struct document *document, enum chart_kind kind)
{
	for (size_t i = 0; i < document->chart_count; i++)
		if (document->charts[i].kind == kind &&
		    document_table(document, document->charts[i].table) &&
		    document_table(document, document->charts[i].table)->row_count)
			return &document->charts[i];
	return NULL;
}

static const struct chart *chart_of(const struct document *document, const struct table *table)
{
	for (size_t i = 0; i < document->chart_count; i++)
		if (text_equal(document->charts[i].table, table->id))
			return &document->charts[i];
	return NULL;
}

static enum rank rank_of(const struct html_page *page, const struct table *table)
{
	const struct chart *chart = chart_of(page->document, table);

	if (page->code && text_equal(page->code->chart->guides, table->id))
		return RANK_NONE;
	if (!chart)
		return !table->row_count ? RANK_NONE : table->detail ? RANK_FOLDED : RANK_OPEN;
	if (!table->row_count && chart->kind > CHART_ROOFLINE)
		return RANK_NONE;
	switch (chart->kind) {
	case CHART_CODE:
		return page->code && chart == page->code->chart ? RANK_CODE : RANK_NONE;
	case CHART_FLAME:
		return RANK_FLAME;
	case CHART_TIMELINE:
		return chart == first_of_kind(page->document, CHART_TIMELINE) ? RANK_TIMELINE :
										RANK_NONE;
	default:
		return table->detail && chart->kind != CHART_ROOFLINE ? RANK_CHARTED : RANK_OPEN;
	}
}

static const char *heading_of(const struct table *table, enum rank rank)
{
	return rank == RANK_TIMELINE ? "What ran when" : title_of(table);
}

static void write_content(const struct html_page *page, const struct table *table, enum rank rank)
{
	const struct document *document = page->document;

	if (rank == RANK_CODE) {
		html_code_write(page);
	} else if (rank == RANK_FLAME) {
		html_flame(page, chart_of(document, table));
	} else if (rank == RANK_TIMELINE) {
		html_timelines(page);
	} else {
		for (size_t i = 0; i < document->chart_count; i++)
			if (text_equal(document->charts[i].table, table->id))
				html_chart(page, &document->charts[i]);
		if (table->row_count)
			html_table(page, table);
	}
}

static void write_section(const struct html_page *page, size_t index, enum rank rank)
{
	const struct table *table = page->document->tables[index];
	FILE *out = page->out;

	fprintf(out, "<section id=\"table-%zu\"><details%s><summary>", index,
		rank == RANK_FOLDED ? "" : " open");
	html_element(out, "h2", NULL, heading_of(table, rank));
	if (rank == RANK_FOLDED)
		fprintf(out, "<small>%zu row%s</small>", table->row_count,
			table->row_count == 1 ? "" : "s");
	fputs("</summary>\n", out);
	write_content(page, table, rank);
	fputs("</details></section>\n", out);
}

static void write_link(const struct html_page *page, size_t index, enum rank rank)
{
	fprintf(page->out, "<a href=\"#table-%zu\">", index);
	html_text(page->out, heading_of(page->document->tables[index], rank));
	fputs("</a>", page->out);
}

/* Returns how many tables have a rank from `first` to `last`. `write` may be NULL. */
static size_t for_each(const struct html_page *page, enum rank first, enum rank last,
		       void (*write)(const struct html_page *page, size_t index, enum rank rank))
{
	size_t count = 0;

	for (enum rank rank = first; rank <= last; rank++) {
		for (size_t i = 0; i < page->document->table_count; i++) {
			if (rank_of(page, page->document->tables[i]) != rank)
				continue;
			count++;
			if (write)
				write(page, i, rank);
		}
	}
	return count;
}

void html_sections(const struct html_page *page, bool open)
{
	if (open) {
		for_each(page, RANK_OPEN, RANK_CHARTED, write_section);
		return;
	}
	fputs("<div id=\"more\">", page->out);
	for_each(page, RANK_FOLDED, RANK_FOLDED, write_section);
	fputs("</div>\n", page->out);
}

void html_section_links(const struct html_page *page)
{
	for_each(page, RANK_OPEN, RANK_CHARTED, write_link);
	if (for_each(page, RANK_FOLDED, RANK_FOLDED, NULL))
		fputs("<a href=\"#more\">More tables</a>", page->out);
}
