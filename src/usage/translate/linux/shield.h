/* Keeps the sampler's signal out of the program's system calls, and out of its signal masks.
 *
 * The signal is really blocked during each call and at no other time. Whether the program has
 * blocked it is only remembered. In a thread that takes no samples, masks pass unchanged. */
#pragma once

#include "usage/translate/core/thread.h"

void shield_begin(struct runtime_thread *thread);
void shield_end(struct runtime_thread *thread);

/* The mask that the program believes in, given the kernel's. */
uint64_t shield_show_mask(const struct runtime_thread *thread, uint64_t mask);

/* Remembers the program's new mask, and returns the one for the kernel. */
uint64_t shield_take_mask(struct runtime_thread *thread, uint64_t mask);

/* The calls that only a sampled process has to see, and their server. */
bool shield_serves(uint32_t number);
long shield_serve(struct runtime_thread *thread, const struct system_call *call);
