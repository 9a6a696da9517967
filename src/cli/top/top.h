/* What the batch and live forms of `top` share. */
#pragma once

#include "assay/origin.h"
#include "cli/command.h"
#include "cli/watching.h"
#include "usage/sample/core_clocks.h"
#include "usage/sample/watch.h"

struct top {
	struct invocation *call;
	struct watch *watch;
	struct watch_detail detail;
	struct core_clocks *clocks;
	struct document *clock_response; /* saved by `bench clock`; NULL if there is none */
	struct origin clock_origin;
	double interval_seconds;
};

/* Replaces call->document with the finished stretch. */
void top_describe(struct top *top);

/* Runs until the user quits, and leaves the last screen in call->document. */
int top_live(struct top *top, struct error *err);
