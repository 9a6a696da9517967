/* A profile's frames and paths, as text. */
#pragma once

#include "usage/profile/profile.h"

struct profile_name {
	char *text;	    /* printable, and without ';' */
	const char *object; /* these may be NULL */
	struct symbol_line line;
};

/* A frame of code has a name for its function, and one for each function inlined there. */
struct profile_names {
	size_t count;
	struct profile_name items[];
};

/* The share of the time from which an object is worth the next. */
#define PROFILE_SYSTEM_DEBUG_SHARE 0.05

/* Without `reads_system_debug`, the distribution's debug files give no lines and no inlined
 * functions: they are compressed, and each takes a tenth of a second to open. */
struct profile_names *profile_names_of(const struct profile_frame *frame, bool reads_system_debug);
void profile_names_free(struct profile_names *names);

/* A new string: the frames from the outermost, without the program, joined by ';'. */
char *profile_path_text(const struct profile_path *path);

/* A new string: the last frame that this kind of time has, "[kernel: write]". NULL for own time. */
char *profile_kind_frame(enum profile_kind kind, int system_call);
