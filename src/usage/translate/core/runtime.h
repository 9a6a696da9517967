/* The translator as one process sees it: its place in the session, and how it gives up. */
#pragma once

#include "usage/translate/core/lock.h"
#include "usage/translate/session.h"

#define RUNTIME_NO_IMAGE (-1)

struct runtime {
	struct session *session;
	struct session_settings settings; /* copies, out of the way of other processes */
	uint32_t image_capacity;
	uint32_t thread_capacity;
	struct session_image *image;
	int image_index; /* RUNTIME_NO_IMAGE if `image` is private, because nobody will read it */
	char executable[PATH_MAX];
	bool detached; /* every thread is to go on natively */

	/* Guards the code cache, regions, sites, signal actions and the list of threads. */
	struct runtime_lock lock;
};

extern struct runtime runtime;

/* To the segment or, if there is none, the file, which it closes. Returns 0 or a negative errno. */
int runtime_attach(int segment, int memory_fd);

/* An empty image in the state IMAGE_RESERVED, or NULL if memory is short. */
struct session_image *runtime_take_image(int *index);

/* Makes it this process's image. */
void runtime_use_image(struct session_image *image, int index);

/* Shows it to hwassay, which takes it for finished unless it has a running thread by now. */
void runtime_publish_image(int index);

/* NULL if there is none for this image; the counts are then refused. */
struct session_thread_entry *runtime_take_thread_entry(int image_index);

/* Tells hwassay why the counts are not whole. The text follows the program's name. */
void runtime_refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Tells hwassay of a program that is about to run natively. NULL if there are too many. */
struct session_notice *runtime_note_uncounted(const char *path, const char *reason);

/* Opens a file of hwassay's. Returns a descriptor, or a negative errno. */
int runtime_open_file(const struct shared_memory *memory, int flags);
