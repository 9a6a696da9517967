/* What tells a file from another, and from what it was before it was written again. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* Zeroed for code that is in no file. */
struct file_identity {
	uint64_t device;
	uint64_t inode;
	uint64_t size_bytes;
	uint64_t modified_nanoseconds;
};

static inline struct file_identity file_identity_of(const struct stat *status)
{
	return (struct file_identity){ status->st_dev, status->st_ino, status->st_size,
				       status->st_mtim.tv_sec * UINT64_C(1000000000) +
					       status->st_mtim.tv_nsec };
}

static inline bool file_identity_equal(const struct file_identity *a, const struct file_identity *b)
{
	return a->device == b->device && a->inode == b->inode && a->size_bytes == b->size_bytes &&
	       a->modified_nanoseconds == b->modified_nanoseconds;
}
