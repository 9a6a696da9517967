#include "render/text.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static void write_listing(struct pen *pen, const struct listing *listing)
{
	char *copy = text_copy(listing->text);

	pen_begin_block(pen);
	pen_paragraph(pen, 0, INK_BOLD, listing->title);
	for (char *rest = copy; rest && *rest;) {
		char *line = render_code_line(strsep(&rest, "\n"));

		pen_write_at(pen, 2, INK_PLAIN, line);
		pen_end_line(pen);
		free(line);
	}
	free(copy);
}

static void write_finding(struct pen *pen, const struct finding *finding)
{
	static const enum pen_ink inks[] = {
		[FINDING_NOTE] = INK_NOTE,
		[FINDING_WARNING] = INK_WARNING,
		[FINDING_VIOLATION] = INK_VIOLATION,
	};
	struct render_detail details[RENDER_DETAIL_LIMIT];
	size_t count = render_finding_details(finding, details);
	char *level = text_format("%s:", finding_level_name(finding->level));
	char *text = text_format("%s%s%s", finding->subject ? finding->subject : "",
				 finding->subject ? ": " : "", finding->message);

	if (finding->source || pen->options->everything)
		text_append(&text, " [%s]", finding->id);
	pen_write(pen, inks[finding->level], level);
	pen_write(pen, INK_PLAIN, " ");
	pen_paragraph(pen, 2, INK_PLAIN, text);
	for (size_t i = 0; i < count; i++) {
		pen_write_at(pen, 2, INK_DIM, details[i].label);
		pen_paragraph(pen, 12, INK_PLAIN, details[i].text);
	}
	free(text);
	free(level);
}

/* The same finding about an earlier subject, looked for among the latest few. */
static const struct finding *find_twin(const struct document *document, size_t index)
{
	const struct finding *finding = &document->findings[index];
	const struct finding *twin = NULL;

	for (size_t i = index; finding->query && finding->subject && i-- > 0 && index - i < 256;) {
		const struct finding *other = &document->findings[i];

		if (other->subject && other->level == finding->level &&
		    text_equal(other->id, finding->id) &&
		    text_equal(other->query, finding->query) &&
		    text_equal(other->value, finding->value) &&
		    text_equal(other->required, finding->required))
			twin = other;
	}
	return twin;
}

/* Leaves out what an earlier finding has said, as on a machine with eight like cards. Returns any
 * new message. */
static char *shorten(const struct document *document, size_t index, struct finding *finding)
{
	const struct finding *twin = find_twin(document, index);
	const struct finding *previous = index ? &document->findings[index - 1] : NULL;
	char *message = NULL;

	if (twin) {
		message = text_format("as on %s, %s [%s]", twin->subject, finding->query,
				      finding->id);
		*finding = (struct finding){ finding->id, finding->level, message,
					     .subject = finding->subject };
	} else if (previous && finding->query && text_equal(previous->id, finding->id) &&
		   text_equal(previous->subject, finding->subject)) {
		message = text_format("likewise [%s]", finding->id);
		finding->message = message;
		finding->source = NULL;
		finding->consequence = NULL;
	}
	return message;
}

static void write_findings(struct pen *pen, const struct document *document)
{
	struct render_detail details[RENDER_DETAIL_LIMIT];
	bool set_apart = true;

	for (size_t i = 0; i < document->finding_count; i++) {
		struct finding finding = document->findings[i];
		char *message;
		bool has_details;

		if (finding.detail && !pen->options->everything)
			continue;
		message = pen->options->everything ? NULL : shorten(document, i, &finding);
		has_details = render_finding_details(&finding, details);
		if (set_apart || has_details)
			pen_begin_block(pen);
		write_finding(pen, &finding);
		free(message);
		set_apart = has_details;
	}
}

void text_render(const struct document *document, const struct render_options *options, FILE *out)
{
	struct pen pen = { .out = out, .options = options };

	if (document->title)
		pen_paragraph(&pen, 0, INK_BOLD, document->title);
	if (document->summary_count)
		pen_begin_block(&pen);
	for (size_t i = 0; i < document->summary_count; i++) {
		if (document->summary_count > 1)
			pen_write(&pen, INK_DIM, "•");
		pen_paragraph(&pen, document->summary_count > 1 ? 2 : 0, INK_PLAIN,
			      document->summary[i]);
	}
	for (size_t i = 0; i < document->table_count; i++) {
		const struct table *table = document->tables[i];

		if (table->row_count && (options->everything || !table->detail))
			text_render_table(&pen, table);
		for (size_t j = 0; j < document->chart_count; j++)
			if (text_equal(document->charts[j].table, table->id) &&
			    (options->everything || !document->charts[j].detail))
				text_render_chart(&pen, document, &document->charts[j]);
	}
	for (size_t i = 0; i < document->listing_count; i++)
		if (options->everything || !document->listings[i].detail)
			write_listing(&pen, &document->listings[i]);
	write_findings(&pen, document);
}
