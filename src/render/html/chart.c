/* A chart on the page. Bars and grids are plain elements, which follow the window's width. */
#include <math.h>
#include <stdlib.h>

#include "render/cell.h"
#include "render/grid.h"
#include "render/html/html.h"

static void write_bars(FILE *out, const struct plot *plot)
{
	fputs("<div class=\"bars\">\n", out);
	for (size_t i = 0; i < plot->point_count; i++) {
		const struct plot_point *point = &plot->points[i];
		char *figure = cell_string(point->row, plot->y_column);

		html_element(out, "span", NULL, plot->series[point->series]);
		fputs("<div", out);
		html_tip(out, plot->series[point->series], point->row);
		fprintf(out, "><i style=\"--v:%.4f\"></i>", axis_position(&plot->y, point->y));
		html_element(out, "span", NULL, figure);
		fputs("</div>\n", out);
		free(figure);
	}
	fputs("</div>", out);
}

static void write_grid_cell(FILE *out, const struct grid_cell *cell)
{
	fputs("<td", out);
	if (cell->category)
		fprintf(out, " class=\"category s%zu\"", (cell->category - 1) % HTML_SERIES_COUNT);
	else if (cell->row)
		fprintf(out, " class=\"shaded\" style=\"--v:%.2f\"", fmin(fmax(cell->shade, 0), 1));
	if (cell->row)
		html_tip(out, "", cell->row);
	fputc('>', out);
	html_text(out, cell->text);
	fputs("</td>", out);
}

static void write_grid(FILE *out, const struct grid *grid)
{
	fputs("<div class=\"scroll\"><table class=\"grid\"><tr><td></td>", out);
	for (size_t x = 0; x < grid->x.count; x++)
		html_element(out, "th", NULL, grid->x.names[x]);
	fputs("</tr>\n", out);
	for (size_t y = 0; y < grid->y.count; y++) {
		fputs("<tr>", out);
		html_element(out, "th", NULL, grid->y.names[y]);
		for (size_t x = 0; x < grid->x.count; x++)
			write_grid_cell(out, &grid->cells[y * grid->x.count + x]);
		fputs("</tr>\n", out);
	}
	fputs("</table></div>", out);
	html_element(out, "p", "footnote", grid->legend);
}

static void write_legend(FILE *out, const struct plot *plot)
{
	fputs("<p class=\"legend\">", out);
	for (size_t i = 0; i < plot->series_count; i++) {
		if (!*plot->series[i])
			continue;
		fprintf(out, "<span class=\"s%zu\" data-series=\"%zu\">", i % HTML_SERIES_COUNT, i);
		html_text(out, plot->series[i]);
		fputs("</span>", out);
	}
	fputs("</p>", out);
}

void html_chart(const struct html_page *page, const struct chart *chart)
{
	const struct document *document = page->document;
	FILE *out = page->out;
	struct plot plot;
	struct grid grid;

	if (chart->kind == CHART_GRID && grid_open(&grid, document, chart)) {
		fputs("<figure>", out);
		html_element(out, "figcaption", NULL, grid.title);
		write_grid(out, &grid);
		fputs("</figure>\n", out);
		grid_close(&grid);
	} else if (chart->kind != CHART_GRID && plot_open(&plot, document, chart)) {
		fputs("<figure>", out);
		html_element(out, "figcaption", NULL, plot.title);
		if (chart->kind == CHART_BARS) {
			write_bars(out, &plot);
		} else {
			html_svg(page, &plot, chart->kind == CHART_LINES);
			write_legend(out, &plot);
		}
		fputs("</figure>\n", out);
		plot_close(&plot);
	}
}
