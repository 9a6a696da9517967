/* The document as one page that needs no network. Without scripts it loses its flame graph and
 * timeline, its search boxes, sorting and hover details. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "render/cell.h"
#include "render/formats.h"
#include "render/html/code.h"

/* A sentence that starts "subject: " within this many bytes has its subject in bold. */
#define LONGEST_SUBJECT_BYTES 100

static const char *run_text(const struct document *document, const char *name)
{
	return json_string_value(json_object_get(document->run, name));
}

/* By these a page is known as ours. */
#define PAGE_START "<!DOCTYPE html>\n"
#define PAGE_MAKER "<header><p class=\"facts\"><span><b>hwassay</b> "
#define PAGE_END "</body></html>\n"

static void write_head(FILE *out, const char *title)
{
	fputs(PAGE_START
	      "<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	      "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n",
	      out);
	html_element(out, "title", NULL, title);
	html_styles(out);
	fputs("</head>\n<body>", out);
}

static void write_header(FILE *out, const struct document *document, const char *title)
{
	char *command = render_command_line(document);

	fputs(PAGE_MAKER, out);
	html_text(out, json_string_value(json_object_get(document->tool, "version")));
	fputs("</span>", out);
	html_element(out, "span", NULL, run_text(document, "host"));
	html_element(out, "span", NULL, run_text(document, "started"));
	fputs("</p>", out);
	html_element(out, "h1", NULL, title);
	html_element(out, "code", "command", command);
	fputs("</header>\n", out);
	free(command);
}

static void write_navigation(const struct html_page *page)
{
	fputs("<nav>", page->out);
	if (page->document->finding_count)
		fputs("<a href=\"#findings\">Findings</a>", page->out);
	html_section_links(page);
	fputs("<a href=\"#run\">About this run</a></nav>\n", page->out);
}

static void write_summary(FILE *out, const struct document *document)
{
	if (!document->summary_count)
		return;
	fputs("<section class=\"summary\"><ul>", out);
	for (size_t i = 0; i < document->summary_count; i++) {
		char *sentence = text_copy(document->summary[i]);
		char *colon = strstr(sentence, ": ");

		fputs("<li>", out);
		if (colon && colon - sentence < LONGEST_SUBJECT_BYTES) {
			*colon = '\0';
			html_element(out, "b", NULL, sentence);
			fputc(':', out);
			html_text(out, colon + 1);
		} else {
			html_text(out, sentence);
		}
		fputs("</li>\n", out);
		free(sentence);
	}
	fputs("</ul></section>\n", out);
}

static void write_finding(FILE *out, const struct finding *finding)
{
	struct render_detail details[RENDER_DETAIL_LIMIT];
	size_t count = render_finding_details(finding, details);

	fprintf(out, "<article class=\"%s\"><p>", finding_level_name(finding->level));
	html_element(out, "span", "level", finding_level_name(finding->level));
	html_element(out, "b", NULL, finding->subject);
	fputc(' ', out);
	html_text(out, finding->message);
	html_element(out, "code", NULL, finding->id);
	fputs("</p><dl>", out);
	for (size_t i = 0; i < count; i++) {
		html_element(out, "dt", NULL, details[i].label);
		html_element(out, "dd", NULL, details[i].text);
	}
	fputs("</dl></article>\n", out);
}

/* Warnings and violations bear on every figure, so they come before them; notes come after. So does
 * what is wrong with a single claim, where a roofline is the main thing. */
static bool comes_first(const struct document *document, const struct finding *finding)
{
	for (size_t i = 0; finding->query && i < document->chart_count; i++)
		if (document->charts[i].kind == CHART_ROOFLINE)
			return false;
	return finding->level != FINDING_NOTE && !finding->detail;
}

static void write_findings(FILE *out, const struct document *document, bool grave)
{
	bool begun = false;
	bool has_others = false;

	for (size_t i = 0; i < document->finding_count; i++)
		has_others |= comes_first(document, &document->findings[i]) != grave;
	for (size_t i = 0; i < document->finding_count; i++) {
		if (comes_first(document, &document->findings[i]) != grave)
			continue;
		if (!begun)
			fprintf(out, "<section%s><h2>%s</h2>",
				grave || !has_others ? " id=\"findings\"" : "",
				grave || !has_others ? "Findings" : "Further findings");
		begun = true;
		write_finding(out, &document->findings[i]);
	}
	if (begun)
		fputs("</section>\n", out);
}

static void write_listing(FILE *out, const struct listing *listing)
{
	char *copy = text_copy(listing->text);

	fputs("<section>", out);
	html_element(out, "h2", NULL, listing->title);
	fputs("<pre>\n", out);
	for (char *rest = copy; rest && *rest;) {
		char *line = render_code_line(strsep(&rest, "\n"));

		html_text(out, line);
		fputc('\n', out);
		free(line);
	}
	fputs("</pre></section>\n", out);
	free(copy);
}

static void write_run(FILE *out, const struct document *document)
{
	const char *name;
	json_t *value;

	fputs("<section id=\"run\"><h2>About this run</h2><div class=\"columns\"><dl>", out);
	json_object_foreach (json_object_get(document->run, "conditions"), name, value) {
		char *raw = cell_raw(value);

		html_element(out, "dt", NULL, name);
		html_element(out, "dd", NULL, raw ? raw : "–");
		free(raw);
	}
	fputs("</dl><dl>", out);
	for (enum source source = SOURCE_REPORTED; source <= SOURCE_DERIVED; source++) {
		fputs("<dt>", out);
		html_grade(out, source);
		fputs("</dt>", out);
		html_element(out, "dd", NULL, html_grade_meaning(source));
	}
	fputs("</dl></div></section>\n", out);
}

void html_render(const struct document *document, const struct render_options *options, FILE *out)
{
	const struct html_page page = { out, document, options->everything,
					html_code_open(document) };
	const char *title = document->title ? document->title : "hwassay";

	write_head(out, title);
	write_header(out, document, title);
	write_navigation(&page);
	fputs("<main>", out);
	write_summary(out, document);
	write_findings(out, document, true);
	html_sections(&page, true);
	for (size_t i = 0; i < document->listing_count; i++)
		write_listing(out, &document->listings[i]);
	html_sections(&page, false);
	write_findings(out, document, false);
	write_run(out, document);
	fputs("</main>\n", out);
	html_scripts(out);
	fputs(PAGE_END, out);
	html_code_close(page.code);
}

bool html_is_ours(const char *content, size_t size_bytes)
{
	return text_starts_with(content, PAGE_START) && strstr(content, "<body>" PAGE_MAKER) &&
	       strlen(content) == size_bytes && text_ends_with(content, "</script>" PAGE_END);
}
