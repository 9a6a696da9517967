/* Finds the lines that a thread shares: those of its trace that change while it is paused. */
#pragma once

#include "usage/translate/trace/shadow.h"

/* Fills the trace's `shared`, unless it has some. */
void watch_lines(const struct shadow *shadow, struct trace *trace);
