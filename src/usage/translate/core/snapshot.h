/* A build or a script runs the same programs again and again. So a process that ends leaves its
 * code cache to the session, and the next run of that program starts with it.
 *
 * A snapshot holds only code of files that were mapped unchanged, at a fixed address or in the
 * zone. Each of those regions lies dormant until the same file is mapped at the same place. If any
 * other code comes there, its translations are discarded. */
#pragma once

#include "usage/translate/core/regions.h"

/* Whether this process should have a zone. The first of a session has nobody to share with. */
bool snapshot_needs_zone(void);

/* A region's stamp, for an open file. */
uint64_t snapshot_stamp(int fd);

/* After the program, which holds `entry`, is loaded. It maps the lookup tables, where a snapshot
 * needs them. False if that fails. */
bool snapshot_begin(uint64_t entry);

/* Before the process ends or executes another. It takes the runtime's lock. */
void snapshot_offer(void);

/* These need the lock: for a forked image, each new region, and a flush. */
void snapshot_share(int image_index);
void snapshot_note_region(const struct code_region *region);
void snapshot_forget(void);
