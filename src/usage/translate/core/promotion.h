/* Gives routes to the code that proves hot. Needs the runtime's lock, and room for a chain. */
#pragma once

#include "usage/translate/core/thread.h"
#include "usage/translate/x86/links.h"

/* For a link whose stub the thread has come through, and whose target has this code. Returns the
 * code with which the thread goes on. */
const uint8_t *promotion_connect(struct runtime_thread *thread, const struct link *link,
				 const uint8_t *code);
