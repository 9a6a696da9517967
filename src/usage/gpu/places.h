/* The host's call paths, as a user of CUDA wants to read them. Each function gives a new string. */
#pragma once

#include "usage/profile/profile.h"

/* The frames from the outermost, joined by ';', down to where NVIDIA's code takes over. */
char *gpu_path_text(const struct profile_path *path);

/* The innermost frame of that which is in the user's own code: "step (train.py:41)". A frame that
 * is the host's stub of `kernel`, which may be NULL, is passed over. NULL if there is none. */
char *gpu_path_place(const struct profile_path *path, const char *kernel);
