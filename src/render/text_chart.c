/* Bars and grids in the terminal. text_plot.c draws the kinds that have axes. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "render/cell.h"
#include "render/grid.h"
#include "render/text.h"

#define INDENT 2
#define LONGEST_BAR_CELLS 40
#define FIGURE_CELLS 14
#define SUMMARY_BARS 40

static size_t room(const struct pen *pen)
{
	return pen->options->width_cells ? MAX(pen->options->width_cells, 40) : 100;
}

static void write_bar(struct pen *pen, size_t column, double cells)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	char *bar = NULL;

	for (long left = lround(cells * 8); left > 0; left -= 8)
		text_append(&bar, "%s", eighths[MIN(left, 8)]);
	pen_write_at(pen, column, INK_SERIES, bar);
	free(bar);
}

static void write_bars(struct pen *pen, const struct plot *plot)
{
	size_t count =
		pen->options->everything ? plot->point_count : MIN(plot->point_count, SUMMARY_BARS);
	size_t name_cells = 0;
	size_t bar_start;

	for (size_t i = 0; i < count; i++)
		name_cells = MAX(name_cells, text_width(plot->series[plot->points[i].series]));
	name_cells = MIN(name_cells, room(pen) * 2 / 5);
	bar_start = INDENT + name_cells + FIGURE_CELLS + 1;
	for (const struct plot_point *point = plot->points; point < plot->points + count; point++) {
		char *name = pen_shorten(plot->series[point->series], name_cells);
		char *figure = cell_string(point->row, plot->y_column);

		pen_write_at(pen, INDENT, INK_PLAIN, name);
		pen_write_at(pen, bar_start - 1 - MIN(text_width(figure), FIGURE_CELLS - 1),
			     INK_PLAIN, figure);
		write_bar(pen, bar_start,
			  axis_position(&plot->y, point->y) *
				  (double)MIN(room(pen) - bar_start, LONGEST_BAR_CELLS));
		pen_end_line(pen);
		free(figure);
		free(name);
	}
	if (count < plot->point_count)
		pen_paragraph(pen, INDENT, INK_DIM, "… and more; --details shows all");
}

static enum pen_ink ink_of(const struct grid_cell *cell)
{
	if (cell->category)
		return INK_SERIES + (cell->category - 1) % INK_SERIES_COUNT;
	if (cell->shade > 0.67)
		return INK_VIOLATION;
	return cell->shade > 0.33 ? INK_WARNING : INK_PLAIN;
}

static void write_right(struct pen *pen, size_t end, enum pen_ink ink, const char *text)
{
	pen_write_at(pen, MAX(end - MIN(end, text_width(text)), pen->column + 1), ink, text);
}

/* The columns from `first` up to `end`, each as wide as `widths` says. */
static void write_grid_panel(struct pen *pen, const struct grid *grid, const size_t *widths,
			     size_t margin, size_t first, size_t end)
{
	for (size_t x = first, at = margin; x < end; x++)
		write_right(pen, at += widths[x], INK_BOLD, grid->x.names[x]);
	pen_end_line(pen);
	for (size_t y = 0; y < grid->y.count; y++) {
		write_right(pen, margin, INK_BOLD, grid->y.names[y]);
		for (size_t x = first, at = margin; x < end; x++) {
			const struct grid_cell *cell = &grid->cells[y * grid->x.count + x];

			write_right(pen, at += widths[x], cell->row ? ink_of(cell) : INK_DIM,
				    cell->row && *cell->text ? cell->text : "·");
		}
		pen_end_line(pen);
	}
}

static void write_grid(struct pen *pen, const struct grid *grid)
{
	size_t *widths = memory_alloc(grid->x.count, sizeof(*widths));
	size_t margin = INDENT;

	for (size_t y = 0; y < grid->y.count; y++)
		margin = MAX(margin, INDENT + text_width(grid->y.names[y]));
	for (size_t x = 0; x < grid->x.count; x++) {
		widths[x] = 1 + MAX(text_width(grid->x.names[x]), 2);
		for (size_t y = 0; y < grid->y.count; y++) {
			const char *text = grid->cells[y * grid->x.count + x].text;

			widths[x] = MAX(widths[x], text ? 1 + text_width(text) : 0);
		}
	}
	for (size_t first = 0, end; first < grid->x.count; first = end) {
		size_t at = margin + widths[first];

		for (end = first + 1; end < grid->x.count && at + widths[end] <= room(pen); end++)
			at += widths[end];
		if (first)
			pen_end_line(pen);
		write_grid_panel(pen, grid, widths, margin, first, end);
	}
	pen_paragraph(pen, INDENT, INK_DIM, grid->legend);
	free(widths);
}

void text_render_chart(struct pen *pen, const struct document *document, const struct chart *chart)
{
	struct plot plot;
	struct grid grid;

	if (chart->kind == CHART_GRID && grid_open(&grid, document, chart)) {
		pen_begin_block(pen);
		pen_paragraph(pen, 0, INK_BOLD, grid.title);
		write_grid(pen, &grid);
		grid_close(&grid);
	} else if (chart->kind != CHART_GRID && plot_open(&plot, document, chart)) {
		pen_begin_block(pen);
		pen_paragraph(pen, 0, INK_BOLD, plot.title);
		if (chart->kind == CHART_BARS)
			write_bars(pen, &plot);
		else
			text_render_plot(pen, &plot, chart->kind == CHART_LINES);
		plot_close(&plot);
	}
}
