#include "cli/top/screen.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "render/pen.h"

#define CLOCK_LINES_LIMIT 4
#define OBJECT_ROWS_LIMIT 5

static const struct live_segment bar[] = {
	{ "amx_share", "AMX", 'A', LIVE_MAGENTA },
	{ "simd512_share", "512", '5', LIVE_RED },
	{ "simd256_share", "256", '2', LIVE_YELLOW },
	{ "simd128_share", "128", '1', LIVE_GREEN },
	{ "scalar_share", "scalar", 's', LIVE_BLUE },
	{ "integer_simd_share", "integer SIMD", 'i', LIVE_CYAN },
	{ "simd_move_share", "vector moves", 'm', LIVE_DIM },
	{ 0 },
};

static char *format_id(const struct row *row, int cells, enum live_ink *ink)
{
	(void)cells;
	*ink = row_has(row, "thread") ? LIVE_GREEN : LIVE_PLAIN;
	return text_format("%d", (int)row_int(row, row_has(row, "thread") ? "thread" : "pid"));
}

static char *format_widest(const struct row *row, int cells, enum live_ink *ink)
{
	const char *widest = row_text(row, "widest");

	(void)cells;
	*ink = LIVE_DIM;
	for (const struct live_segment *segment = bar; widest && segment->column; segment++)
		if (strcasecmp(segment->label, widest) == 0)
			*ink = segment->ink;
	return text_copy(widest ? widest : "-");
}

/* The newest come last in the list, and matter most. */
static char *format_extensions(const struct row *row, int cells, enum live_ink *ink)
{
	const char *all = row_has(row, "extensions") ? row_text(row, "extensions") : "";
	const char *shown = all;

	(void)ink;
	while ((int)strlen(shown) + (shown != all) > cells && strchr(shown, ' '))
		shown = strchr(shown, ' ') + 1;
	return text_format("%s%s", shown != all ? "+" : "", shown);
}

static char *format_clock(const struct row *row, int cells, enum live_ink *ink)
{
	(void)cells;
	*ink = row_is_marked(row, "lowers_clock") ? LIVE_RED : LIVE_DIM;
	if (row_is_marked(row, "lowers_clock"))
		return text_format("%.0f%%", 100 * (row_real(row, "relative_clock") - 1));
	return text_copy(row_has(row, "lowers_clock") ? "same" : row_has(row, "thread") ? "" : "-");
}

static char *format_command(const struct row *row, int cells, enum live_ink *ink)
{
	const char *arguments = row_has(row, "arguments") ? row_text(row, "arguments") : NULL;

	(void)cells;
	if (row_has(row, "thread")) {
		*ink = LIVE_GREEN;
		return text_format("`- %s", row_text(row, "command"));
	}
	arguments = arguments ? strchr(arguments, ' ') : NULL;
	return text_format("%s%s", row_text(row, "command"), arguments ? arguments : "");
}

static char *format_user(const struct row *row, int cells, enum live_ink *ink)
{
	(void)cells;
	(void)ink;
	return text_copy(row_has(row, "user") ? row_text(row, "user") : "");
}

#define SHARE(heading_, name_, cells_, from_)                              \
	{                                                                  \
		.heading = (heading_), .name = (name_), .cells = (cells_), \
		.from_screen_cells = (from_), .right_aligned = true        \
	}
#define MIX_COLUMNS                                                                             \
	{ .heading = " CODE", .cells = 14, .growth = 2, .from_screen_cells = 60, .bar = bar },  \
		SHARE("SCL%", "scalar_share", 4, 128), SHARE("128%", "simd128_share", 4, 128),  \
		SHARE("256%", "simd256_share", 4, 128), SHARE("512%", "simd512_share", 4, 128), \
		SHARE("AMX%", "amx_share", 4, 128),                                             \
		{ .heading = "WIDEST", .name = "widest", .cells = 6, .format = format_widest }, \
		SHARE("FMA%", "fma_share", 4, 0),                                               \
	{                                                                                       \
		.heading = "EXTENSIONS", .cells = 16, .growth = 3, .from_screen_cells = 76,     \
		.format = format_extensions                                                     \
	}

static const struct live_column process_columns[] = {
	{ .heading = "PID", .name = "pid", .cells = 7, .format = format_id, .right_aligned = true },
	{ .heading = "USER", .cells = 8, .from_screen_cells = 96, .format = format_user },
	SHARE("CPU%", "cpu_share", 5, 0),
	MIX_COLUMNS,
	{ .heading = "CLOCK",
	  .cells = 5,
	  .from_screen_cells = 50,
	  .format = format_clock,
	  .right_aligned = true },
	{ .heading = "COMMAND", .name = "command", .format = format_command },
	{ 0 },
};

static const struct live_column object_columns[] = {
	SHARE("TIME%", "time_share", 5, 0),
	MIX_COLUMNS,
	{ .heading = "PROGRAM OR LIBRARY", .name = "object" },
	{ 0 },
};

static const struct live_column function_columns[] = {
	SHARE("TIME%", "time_share", 5, 0),
	MIX_COLUMNS,
	{ .heading = "OBJECT",
	  .name = "object",
	  .cells = 14,
	  .growth = 2,
	  .from_screen_cells = 112 },
	{ .heading = "FUNCTION", .name = "function" },
	{ 0 },
};

static const char *const help[][2] = {
	{ "Up Down j k", "Select. PgUp, PgDn, Home and End go further" },
	{ "Enter Right", "Open the process's libraries and functions" },
	{ "Esc Left", "Go back, or clear the filter" },
	{ "/ F4", "Filter by command, user, pid, width or extension" },
	{ "s F6 < >", "Sort by the next or the previous column; r reverses" },
	{ "t H F5", "Show or hide threads" },
	{ "c", "Add the intervals up, to catch rare code; or stop doing so" },
	{ "Space", "Pause the screen" },
	{ "q F10", "Quit" },
	{ "", "" },
	{ "CODE", "Shares of its time in user code; the empty part is plain integer" },
	{ "", "code. The widths count floating-point arithmetic only." },
	{ "WIDEST", "The widest floating-point arithmetic in any sample" },
	{ "FMA%", "The share of that arithmetic's samples with fused multiply-add" },
	{ "EXTENSIONS", "Of any sampled instruction, moves included" },
	{ "CLOCK", "What such code does to the clock here, by 'hwassay bench clock'" },
};

static double condition(const struct document *document, const char *name)
{
	return json_number_value(document_condition(document, name));
}

/* Takes over `text`. */
static int write_new(int line, int column, enum live_ink ink, char *text)
{
	column = live_write(line, column, INT_MAX, ink, text);
	free(text);
	return column;
}

static void draw_status(const struct top_screen *screen, const struct document *document)
{
	int column = live_write(0, 0, INT_MAX, LIVE_BOLD, "hwassay top");

	if (screen->over || screen->paused)
		column = live_write(0, column + 2, INT_MAX, LIVE_SELECTED,
				    screen->over ? "all ended" : "paused");
	write_new(0, column + 2, LIVE_PLAIN,
		  text_format("%.0f watched, %zu active; %s %.1f s, sampled by %s at %.0f Hz",
			      condition(document, "processes_watched"),
			      document_table(document, "processes")->row_count,
			      screen->accumulates ? "sum of" : "last",
			      condition(document, "sampled_seconds"),
			      json_string_value(document_condition(document, "sampler")),
			      condition(document, "sample_hertz")));
}

/* Too many CPUs for the room are shown as the range of each run of them. */
static char *format_clocks(const struct table *clocks, size_t first, size_t count)
{
	double lowest = NAN;
	double highest = NAN;

	for (size_t i = first; i < first + count && i < clocks->row_count; i++) {
		lowest = fmin(lowest, row_real(clocks->rows[i], "hertz") / 1e9);
		highest = fmax(highest, row_real(clocks->rows[i], "hertz") / 1e9);
	}
	if (isnan(lowest))
		return text_copy("-");
	return count > 1 ? text_format("%.1f-%.1f", lowest, highest) : text_format("%.2f", lowest);
}

/* Returns the next free line. */
static int draw_clocks(const struct table *clocks, int line, struct live_size size)
{
	size_t line_limit = size.lines / 6 > CLOCK_LINES_LIMIT ? size.lines / 6 : CLOCK_LINES_LIMIT;
	int cells = clocks->row_count > line_limit * (size.cells / 10) ? 13 : 10;
	size_t per_line = size.cells > cells ? size.cells / cells : 1;
	size_t run = cells == 10 ? 1 : 1 + (clocks->row_count - 1) / (per_line * line_limit);
	size_t place = 0;

	if (!clocks->row_count)
		return line;
	write_new(line++, 0, LIVE_PLAIN,
		  text_format("Clock of each CPU in GHz, by %s",
			      row_text(clocks->rows[0], "method")));
	for (size_t i = 0; i < clocks->row_count; i += run, place++) {
		int at_line = line + (int)(place / per_line);
		int column = write_new(at_line, cells * (int)(place % per_line), LIVE_CYAN,
				       text_format("%3d%s", (int)row_int(clocks->rows[i], "cpu"),
						   run > 1 ? "+ " : " "));

		write_new(at_line, column, LIVE_BOLD, format_clocks(clocks, i, run));
	}
	return line + (int)((place + per_line - 1) / per_line);
}

static int draw_findings(const struct document *document, int line, int cells)
{
	for (size_t i = 0; i < document->finding_count; i++) {
		const struct finding *finding = &document->findings[i];
		char *text = text_format("%s%s%s", finding->message, finding->remedy ? ": " : "",
					 finding->remedy ? finding->remedy : "");
		const char *rest = text;
		char *part;

		while ((part = pen_take_line(&rest, cells)))
			write_new(line++, 0,
				  finding->level == FINDING_NOTE ? LIVE_DIM : LIVE_YELLOW, part);
		free(text);
	}
	return line;
}

static void draw_help(void)
{
	for (int i = 0; i < (int)ARRAY_LENGTH(help); i++) {
		live_write(i + 2, 1, INT_MAX, LIVE_CYAN, help[i][0]);
		live_write(i + 2, 14, INT_MAX, LIVE_PLAIN, help[i][1]);
	}
	live_table_draw_legend(bar, (int)ARRAY_LENGTH(help) + 3, 1);
}

static void draw_footer(const struct top_screen *screen, int line, int cells)
{
	static const char *const keys[][2] = {
		{ "?", "Help" }, { "Enter", "Open" }, { "Esc", "Back" }, { "/", "Filter" },
		{ "s", "Sort" }, { "t", "Threads" },  { "c", "Sum" },	 { "q", "Quit" },
	};
	int column = 0;

	live_fill(line, 0, cells, LIVE_SELECTED, ' ');
	if (screen->helping) {
		live_write(line, 1, INT_MAX, LIVE_SELECTED, "Press any key");
		return;
	}
	if (screen->typing_filter || screen->filter[0])
		column = write_new(line, 0, LIVE_BOLD,
				   text_format("Filter: %s%s ", screen->filter,
					       screen->typing_filter ? "_" : ""));
	if (screen->typing_filter)
		live_write(line, column + 1, INT_MAX, LIVE_SELECTED,
			   "Enter keeps it, Esc clears it");
	for (size_t i = 0; !screen->typing_filter && i < ARRAY_LENGTH(keys); i++) {
		column = write_new(line, column, LIVE_BOLD, text_format(" %s", keys[i][0]));
		column = write_new(line, column, LIVE_SELECTED, text_format(" %s ", keys[i][1]));
	}
}

static int draw_objects(const struct top_screen *screen, const struct document *document, int line,
			struct live_size size)
{
	const struct table *processes = document_table(document, "processes");
	const struct table *objects = document_table(document, "process_objects");
	struct live_table table = { .columns = object_columns,
				    .rows = (const struct row **)objects->rows,
				    .row_count = objects->row_count,
				    .selected = SIZE_MAX };
	int column =
		write_new(line, 0, LIVE_BOLD, text_format("Process %d", (int)screen->opened_pid));
	enum live_ink ink = LIVE_PLAIN;
	int lines = 1 + (int)fmin(fmin(OBJECT_ROWS_LIMIT, (double)objects->row_count),
				  size.lines / 3.0);

	for (size_t i = 0; i < processes->row_count; i++)
		if (row_int(processes->rows[i], "pid") == screen->opened_pid)
			column = write_new(line, column + 2, LIVE_PLAIN,
					   format_command(processes->rows[i], 0, &ink));
	if (!objects->row_count)
		live_write(line, column + 2, INT_MAX, LIVE_DIM, "(no samples in this interval)");
	live_table_draw(&table, line + 1, (struct live_size){ lines, size.cells });
	return line + 1 + lines;
}

void top_screen_draw(struct top_screen *screen, const struct document *document)
{
	struct live_size size = live_clear();
	int footer = size.lines - 1;
	int line = 1;

	screen->processes.columns = process_columns;
	screen->functions.columns = function_columns;
	draw_status(screen, document);
	if (screen->helping) {
		draw_help();
	} else {
		/* On a small screen the rows come first. */
		if (size.lines >= 12) {
			line = draw_clocks(document_table(document, "core_clocks"), line, size);
			line = draw_findings(document, line, size.cells);
			live_table_draw_legend(bar, line++, 0);
		}
		if (screen->opened_pid)
			line = draw_objects(screen, document, line,
					    (struct live_size){ footer - line, size.cells });
		screen->page_rows = footer - line > 2 ? footer - line - 1 : 1;
		live_table_draw(screen->opened_pid ? &screen->functions : &screen->processes, line,
				(struct live_size){ footer - line, size.cells });
	}
	draw_footer(screen, footer, size.cells);
	live_show();
}
