/* hwassay's care of the slots of one image and its threads. */
#pragma once

#include <sys/types.h>

#include "usage/translate/supervisor.h"

/* The same for an image with `foreign_pids`, by a search of all processes. */
bool slots_are_running_abroad(const struct supervisor *supervisor, size_t index);

bool slots_are_in_use(const struct supervisor *supervisor, size_t index);

/* Other processes than the image's own can share its memory, and count in it. */
bool slots_are_running(const struct supervisor *supervisor, size_t index, bool (*lives)(pid_t));

/* Empties them for the next process. */
void slots_free(const struct supervisor *supervisor, size_t index);
