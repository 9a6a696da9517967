#include "cli/terminal.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/progress.h"
#include "base/text.h"

void terminal_vsay(const char *format, va_list args)
{
	char *message = text_vformat(format, args);
	char *printable = text_to_printable(message);

	progress_clear();
	fprintf(stderr, "hwassay: %s\n", printable);
	free(printable);
	free(message);
}

void terminal_say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	terminal_vsay(format, args);
	va_end(args);
}

static bool is_capable_terminal(FILE *stream)
{
	return isatty(fileno(stream)) && !text_equal(getenv("TERM"), "dumb");
}

static void draw_progress(const char *activity, size_t done, size_t total)
{
	static bool drawn;
	size_t width = terminal_render_options(stderr).width_cells;
	char *printable;

	if (drawn)
		fputs("\r\033[K", stderr);
	drawn = activity;
	if (!activity)
		return;
	if (total)
		fprintf(stderr, "%3zu%% ", done * 100 / total);
	printable = text_to_printable(activity);
	fprintf(stderr, "%.*s", width > 6 ? (int)width - 6 : 74, printable);
	free(printable);
}

void terminal_show_progress(void)
{
	if (is_capable_terminal(stderr))
		progress_listen(draw_progress);
}

struct render_options terminal_render_options(FILE *stream)
{
	const char *no_colour = getenv("NO_COLOR");
	struct winsize size = { 0 };
	uint64_t columns;

	ioctl(fileno(stream), TIOCGWINSZ, &size);
	if (!size.ws_col && text_parse_u64(getenv("COLUMNS") ?: "", &columns) == 0 &&
	    columns <= USHRT_MAX)
		size.ws_col = columns;
	return (struct render_options){
		.colour = is_capable_terminal(stream) && !(no_colour && *no_colour),
		.width_cells = size.ws_col,
	};
}
