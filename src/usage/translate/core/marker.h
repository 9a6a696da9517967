/* The marker library's question: what has this thread done so far? */
#pragma once

#include "usage/translate/core/thread.h"

/* Stores the thread's quantities in the buffer that its registers name. */
void marker_answer(struct runtime_thread *thread);

/* Adds what the thread has counted to its totals, if it has ever met a marker. */
void marker_catch_up(struct runtime_thread *thread);
