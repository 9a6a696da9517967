/* Passes the sampler's samples to the trigger of traces. */
#pragma once

#include "usage/translate/x86/blame.h"

/* For a new image, before the program runs. */
void tracing_begin_process(void);

/* Returns whether the thread was paused for a trace. */
bool tracing_offer(const struct runtime_thread *thread, const struct blame *blame);

/* The calls by which a program could learn of the processes that trace it. */
bool tracing_serves(uint32_t number);
long tracing_serve(const struct system_call *call);
