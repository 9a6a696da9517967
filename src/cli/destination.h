/* A file that the user named for a result. It replaces only an empty file, or an earlier result of
 * ours that is no input of this command. docs/commands.md has the rules. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

struct destination;

struct destination_rules {
	/* Whether a file's whole content, with a NUL after it, is a result in this format. */
	bool (*is_ours)(const char *content, size_t size_bytes);
	const char *suffix; /* that a name beside it keeps; NULL for the part after the last dot */
	bool force;	    /* whatever is there now may be replaced */
	bool is_rank_specific; /* no other rank of the launch has this name */
	bool spares_readers;   /* a file that is opened from now on is the program's input */
};

/* Call it before the work starts, and before any input is read: from here on, file_read_input()
 * refuses the file. Returns 0, or -EINVAL if it can't be written or must not be replaced. */
int destination_claim(const char *path, const struct destination_rules *rules,
		      struct destination **destination, struct error *err);
void destination_release(struct destination *destination);

/* Refuses an earlier result that is one of these words, which spares the user a run that would end
 * beside it. No safety rests on this. */
int destination_spare_arguments(char *const *arguments, struct error *err);

/* Whether it is a pipe, a device or one of our descriptors, where each write adds to the last. */
bool destination_is_stream(const struct destination *destination);

/* Replaces the file atomically, and may be called again. If the name has been taken since the claim
 * or the last write, it moves to a new name beside it for good, and says so. */
int destination_write(struct destination *destination, const void *data, size_t size_bytes,
		      struct error *err);

/* The same for a result that is written as it comes. The caller closes the stream. */
int destination_open(struct destination *destination, FILE **stream, struct error *err);
