/* The live view of `top`: its keys, and which rows it lists in what order. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "cli/top/screen.h"

#define FIRST_INTERVAL_SECONDS 0.5

struct view {
	struct top *top;
	struct top_screen screen;
	size_t order; /* in sort_columns */
	bool reversed;

	/* The selection follows this task as rows move. Until a key moves it, it stays on top. */
	int64_t selected_pid;
	int64_t selected_thread;
	bool quit;
};

static const char *const sort_columns[] = { "cpu_share", "widest", "fma_share", "command", "pid" };

static bool sorts_ascending(const struct view *view)
{
	const char *column = sort_columns[view->order];

	return view->reversed != (text_equal(column, "command") || text_equal(column, "pid"));
}

/* By the widest arithmetic, and then by the share of it. */
static double width_rank(const struct row *row)
{
	static const char *const shares[] = {
		"amx_share", "simd512_share", "simd256_share", "simd128_share", "scalar_share",
	};

	for (size_t i = 0, rank = ARRAY_LENGTH(shares); rank; i++, rank--)
		if (row_real(row, shares[i]) > 0)
			return (double)rank + row_real(row, shares[i]) / 2;
	return row_has(row, "widest") ? 0 : -1;
}

/* 0 in the row of a process. */
static int64_t thread_of(const struct row *row)
{
	return row_has(row, "thread") ? row_int(row, "thread") : 0;
}

static int compare_by(const char *column, const struct row *a, const struct row *b)
{
	bool by_width = text_equal(column, "widest");
	double first = by_width ? width_rank(a) : fmax(-1, row_optional_real(a, column));
	double second = by_width ? width_rank(b) : fmax(-1, row_optional_real(b, column));

	if (text_equal(column, "command"))
		return strcasecmp(row_text(a, column), row_text(b, column));
	return (first > second) - (first < second);
}

static int compare_rows(const void *first, const void *second, void *context)
{
	const struct view *view = context;
	const struct row *a = *(const struct row *const *)first;
	const struct row *b = *(const struct row *const *)second;
	int order = compare_by(sort_columns[view->order], a, b);

	if (order)
		return sorts_ascending(view) ? order : -order;
	order = compare_by("pid", a, b);
	return order ? order : compare_by("thread", a, b);
}

static bool matches(const struct row *row, const char *filter)
{
	static const char *const columns[] = { "command",    "arguments", "user",  "widest",
					       "extensions", "function",  "object" };
	uint64_t pid;

	for (size_t i = 0; i < ARRAY_LENGTH(columns); i++)
		if (row_has(row, columns[i]) && strcasestr(row_text(row, columns[i]), filter))
			return true;
	return text_parse_u64(filter, &pid) == 0 && (int64_t)pid == row_int(row, "pid");
}

static void empty_list(struct live_table *list)
{
	free(list->rows);
	list->rows = NULL;
	list->row_count = 0;
}

static void list_row(struct live_table *list, const struct row *row)
{
	*ARRAY_APPEND(list->rows, list->row_count) = row;
}

static void sort_table(struct view *view, struct table *table)
{
	if (table && table->row_count)
		qsort_r(table->rows, table->row_count, sizeof(*table->rows), compare_rows, view);
}

static void list_processes(struct view *view, const struct document *document)
{
	struct live_table *list = &view->screen.processes;
	struct table *processes = document_table(document, "processes");
	struct table *threads = document_table(document, "threads");

	sort_table(view, processes);
	sort_table(view, threads);
	for (size_t i = 0; i < processes->row_count; i++) {
		if (!matches(processes->rows[i], view->screen.filter))
			continue;
		list_row(list, processes->rows[i]);
		for (size_t j = 0; threads && j < threads->row_count; j++)
			if (compare_by("pid", threads->rows[j], processes->rows[i]) == 0)
				list_row(list, threads->rows[j]);
	}
	for (size_t i = 0; i < list->row_count; i++)
		if (row_int(list->rows[i], "pid") == view->selected_pid &&
		    thread_of(list->rows[i]) == view->selected_thread)
			list->selected = i;
	list->sorted_by = sort_columns[view->order];
	list->ascending = sorts_ascending(view);
}

static struct live_table *shown_list(struct view *view)
{
	return view->screen.opened_pid ? &view->screen.functions : &view->screen.processes;
}

static void draw(struct view *view)
{
	const struct document *document = view->top->call->document;
	const struct table *functions = document_table(document, "process_functions");
	struct live_table *list = shown_list(view);

	empty_list(list);
	if (!view->screen.opened_pid)
		list_processes(view, document);
	for (size_t i = 0; view->screen.opened_pid && i < functions->row_count; i++)
		if (matches(functions->rows[i], view->screen.filter))
			list_row(list, functions->rows[i]);
	if (list->selected >= list->row_count)
		list->selected = list->row_count ? list->row_count - 1 : 0;
	top_screen_draw(&view->screen, document);
}

static void move_selection(struct view *view, double rows)
{
	struct live_table *list = shown_list(view);

	if (!list->row_count)
		return;
	list->selected =
		(size_t)fmax(0, fmin((double)list->row_count - 1, (double)list->selected + rows));
	if (view->screen.opened_pid)
		return;
	view->selected_pid = row_int(list->rows[list->selected], "pid");
	view->selected_thread = thread_of(list->rows[list->selected]);
}

/* 0 goes back to the list. */
static void open_process(struct view *view, int64_t pid)
{
	view->screen.opened_pid = pid;
	view->screen.functions.selected = 0;
	view->screen.filter[0] = '\0';
	view->top->detail.functions_of = (pid_t)pid;
	top_describe(view->top);
}

static void type_filter(struct top_screen *screen, int key)
{
	size_t length = strlen(screen->filter);

	if (key == LIVE_KEY_BACKSPACE) {
		while (length && (screen->filter[--length] & 0xc0) == 0x80)
			continue;
	} else if (key >= ' ' && key < LIVE_KEY_UP && length + 1 < sizeof(screen->filter)) {
		screen->filter[length++] = (char)key;
	}
	screen->filter[key == LIVE_KEY_ESCAPE ? 0 : length] = '\0';
	screen->typing_filter = key != LIVE_KEY_ESCAPE && key != LIVE_KEY_ENTER;
}

/* Each alternative key, and the one that it stands for. */
static int canonical_key(int key)
{
	static const int aliases[][2] = {
		{ 'k', LIVE_KEY_UP },
		{ 'j', LIVE_KEY_DOWN },
		{ LIVE_KEY_RIGHT, LIVE_KEY_ENTER },
		{ LIVE_KEY_LEFT, LIVE_KEY_ESCAPE },
		{ LIVE_KEY_BACKSPACE, LIVE_KEY_ESCAPE },
		{ 'h', '?' },
		{ LIVE_KEY_F0 + 1, '?' },
		{ LIVE_KEY_F0 + 3, '/' },
		{ LIVE_KEY_F0 + 4, '/' },
		{ 'H', 't' },
		{ LIVE_KEY_F0 + 5, 't' },
		{ 's', '>' },
		{ LIVE_KEY_F0 + 6, '>' },
		{ LIVE_KEY_F0 + 10, 'q' },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(aliases); i++)
		if (aliases[i][0] == key)
			return aliases[i][1];
	return key;
}

static void navigate(struct view *view, int key)
{
	struct top_screen *screen = &view->screen;

	if (key == LIVE_KEY_UP || key == LIVE_KEY_DOWN) {
		move_selection(view, key == LIVE_KEY_UP ? -1 : 1);
	} else if (key == LIVE_KEY_PAGE_UP || key == LIVE_KEY_PAGE_DOWN) {
		move_selection(view, (key == LIVE_KEY_PAGE_UP ? -1 : 1) * screen->page_rows);
	} else if (key == LIVE_KEY_HOME || key == LIVE_KEY_END) {
		move_selection(view, key == LIVE_KEY_HOME ? -INFINITY : INFINITY);
	} else if (key == LIVE_KEY_ENTER && !screen->opened_pid && screen->processes.row_count) {
		move_selection(view, 0);
		open_process(view, view->selected_pid);
	} else if (key == LIVE_KEY_ESCAPE && screen->filter[0]) {
		screen->filter[0] = '\0';
	} else if (key == LIVE_KEY_ESCAPE && screen->opened_pid) {
		open_process(view, 0);
	}
}

static void obey(struct view *view, int key)
{
	struct top_screen *screen = &view->screen;

	switch (key) {
	case 'q':
		view->quit = true;
		break;
	case '?':
		screen->helping = true;
		break;
	case '/':
		screen->typing_filter = true;
		break;
	case '<':
	case '>':
		view->order += key == '>' ? 1 : ARRAY_LENGTH(sort_columns) - 1;
		view->order %= ARRAY_LENGTH(sort_columns);
		view->reversed = false;
		break;
	case 'r':
		view->reversed = !view->reversed;
		break;
	case 't':
		view->top->detail.threads = !view->top->detail.threads;
		top_describe(view->top);
		break;
	case 'c':
		screen->accumulates = !screen->accumulates;
		break;
	case ' ':
		screen->paused = !screen->paused;
		break;
	default:
		navigate(view, key);
	}
}

static void take_key(struct view *view, int key)
{
	if (key == LIVE_KEY_HANG_UP)
		view->quit = true;
	else if (key == LIVE_KEY_REDRAW)
		return;
	else if (view->screen.helping)
		view->screen.helping = false;
	else if (view->screen.typing_filter)
		type_filter(&view->screen, key);
	else
		obey(view, canonical_key(key));
}

/* Once the processes have ended, the last interval that saw them stays. */
static void refresh(struct view *view)
{
	view->screen.over = watch_is_over(view->top->watch);
	core_clocks_read(view->top->clocks, false);
	watch_finish_stretch(view->top->watch, view->screen.accumulates || view->screen.over);
	top_describe(view->top);
}

static void exit_out_of_memory(void)
{
	live_close();
	fputs("hwassay: out of memory\n", stderr);
	_exit(STATUS_IMPOSSIBLE);
}

int top_live(struct top *top, struct error *err)
{
	struct view view = { .top = top };
	double due_seconds = clock_seconds() + fmin(FIRST_INTERVAL_SECONDS, top->interval_seconds);
	int rc = live_open(terminal_render_options(stdout).colour, err);

	if (rc < 0)
		return rc;
	memory_on_exhaustion(exit_out_of_memory);
	core_clocks_read(top->clocks, false);
	top_describe(top);
	draw(&view);
	while (!view.quit && !interrupt_signal) {
		bool frozen = view.screen.paused || view.screen.over;
		int key = live_wait_key(
			frozen ? WATCH_POLL_SECONDS :
				 fmin(WATCH_POLL_SECONDS, due_seconds - clock_seconds()));
		bool due = !frozen && clock_seconds() >= due_seconds;

		watch_poll(top->watch);
		if (key != LIVE_KEY_NONE)
			take_key(&view, key);
		if (due) {
			refresh(&view);
			due_seconds = clock_seconds() + top->interval_seconds;
		}
		if (due || key != LIVE_KEY_NONE)
			draw(&view);
	}
	live_close();
	empty_list(&view.screen.processes);
	empty_list(&view.screen.functions);
	return 0;
}
