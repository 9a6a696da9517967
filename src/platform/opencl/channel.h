/* The records that pass from a child to its parent. Private to this folder. */
#pragma once

#include <stdint.h>

#include "base/isolate.h"

enum channel_kind {
	CHANNEL_DOING,	  /* text */
	CHANNEL_DATA,	  /* from opencl_report() */
	CHANNEL_LIBRARY,  /* the real path of the driver that was loaded */
	CHANNEL_PLATFORM, /* its name */
	CHANNEL_DEVICE,	  /* struct opencl_facts, of a device of the latest platform */
	CHANNEL_SUBJECT,  /* struct channel_subject: whom the data that follow are about */
	CHANNEL_END,	  /* struct channel_end */
};

struct channel_record {
	enum channel_kind kind;
	const char *bytes; /* not aligned */
	size_t size_bytes;
};

/* -1 for no device, or for no platform, which leaves the loader. */
struct channel_subject {
	int platform;
	int device;
};

struct channel_end {
	int rc;
	struct error err;
};

struct channel {
	int (*work)(void *context, struct error *err);
	void *context;
	double patience_seconds; /* 0 for the default */
	struct isolate_job job;	 /* filled by channel_run(); the caller frees job.output */
};

/* Runs each `work` in a child of its own, side by side. */
int channel_run(struct channel *channels, size_t count, struct error *err);

/* In the child. */
void channel_send(enum channel_kind kind, const void *bytes, size_t size_bytes);

/* `*cursor` starts at 0. Returns false after the last whole record. */
bool channel_next(const struct channel *channel, size_t *cursor, struct channel_record *record);

/* What `work` returned, or -EOWNERDEAD or -ETIMEDOUT and how the driver `library` failed. */
int channel_outcome(const struct channel *channel, const char *library, struct error *err);
