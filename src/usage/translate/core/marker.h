/* The marker library's question: what has this thread done so far? */
#pragma once

#include "usage/translate/core/thread.h"

/* Stores up to rsi of the thread's quantities at rdi, and their number in rax. */
void marker_answer(struct runtime_thread *thread);
