/* What the live view of `top` shows, apart from how keys change it. */
#pragma once

#include "cli/top/top.h"
#include "render/live_table.h"

#define TOP_FILTER_BYTES 64

struct top_screen {
	struct live_table processes; /* with their threads, if those are shown */
	struct live_table functions;
	int64_t opened_pid; /* whose libraries and functions are shown; 0 for the list */
	char filter[TOP_FILTER_BYTES];
	bool typing_filter;
	bool helping;
	bool paused;
	bool accumulates;
	bool over; /* the processes have ended */
	int page_rows;
};

void top_screen_draw(struct top_screen *screen, const struct document *document);
