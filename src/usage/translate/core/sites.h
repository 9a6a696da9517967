/* Gives each piece of code a counter, and records in the image what one count of it stands for.
 * Equal pieces share a site, so retranslation takes no more of them. Needs the runtime's lock. */
#pragma once

#include "usage/translate/core/chain.h"
#include "usage/translate/core/transfer.h"
#include "usage/translate/session.h"

/* The object for a mapped file; REGION_GENERATED if no more fit. `fd` is -1 for the vDSO. */
uint16_t sites_object(const char *path, int fd);

/* For a run of instructions, less whatever work of theirs varies. */
uint32_t sites_for_run(const struct code_region *region, const struct chain_step *steps,
		       size_t count, bool paired);

/* The same for the start of a block that a signal cut short. */
uint32_t sites_for_part(const struct code_region *region, const struct chain_step *steps,
			size_t count);

/* The next runs and branches are likely to be those of this site and the one after it; 0 if not. */
void sites_expect(uint32_t site);

/* For the lanes, repeats or tile cells of an instruction whose work varies. */
uint32_t sites_for_elements(const struct code_region *region, const struct chain_step *step);

/* For the times that a conditional branch falls through. */
uint32_t sites_for_not_taken(const struct code_region *region, const struct chain_step *step);

/* For a run of the block or route `before`, and then one of `last`; `last` itself if there is
 * nothing before. */
uint32_t sites_for_route(uint32_t before, uint32_t last);

/* The last block of a route, and any other site itself. It needs no lock. */
uint32_t sites_last_part(uint32_t site);

/* The sites that have been handed out since the last flush: no other counter can move. Before
 * the first flush it returns NULL, which stands for all up to `count`. */
const uint32_t *sites_in_use(size_t *count);
void sites_forget_uses(void);

/* Starts an empty image, or one that goes on from `parent` with the same translated code. */
void sites_begin(struct session_image *image, const char *program);
void sites_inherit(struct session_image *image, const struct session_image *parent);

/* Loading adds to the objects that the image has, and fails unless it begins with the same ones. It
 * takes effect only if all of the transfer has succeeded, so it comes last. */
void sites_transfer(struct transfer *transfer);
