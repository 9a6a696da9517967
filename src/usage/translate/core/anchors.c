#include "usage/translate/core/anchors.h"

#include "usage/translate/core/zone.h"

struct anchors_place {
	uint64_t block_pc; /* see zone_swap() */
	uint32_t site;
	uint32_t extra_site;
};

/* It holds from `offset` up to the next mark. */
struct mark {
	uint32_t offset;
	uint32_t place; /* from the start of the places */
	uint32_t state;
};

/* The bytes of a state. The program's own instructions are as long here as they were there, so for
 * them the bytes done are kept less the offset, and one mark serves a whole run. */
enum { DONE_SHIFT = 0, AHEAD_SHIFT = 8, FLAGS_SHIFT = 16, SPILLED_SHIFT = 24 };

void anchors_add(struct anchors *anchors, uint32_t offset, const struct code_anchor *anchor,
		 uint8_t flags)
{
	const struct anchors_place *place = anchors->last_place;
	uint64_t block_pc = zone_swap(anchor->pc - anchor->done_bytes);
	uint8_t done = anchor->done_bytes - (flags & ANCHOR_OWN ? offset : 0);
	uint32_t state = done << DONE_SHIFT | (uint8_t)anchor->ahead << AHEAD_SHIFT |
			 (anchor->flags | flags) << FLAGS_SHIFT | anchor->spilled << SPILLED_SHIFT;
	struct mark *mark = (struct mark *)anchors->marks.next;

	if (!place || place->block_pc != block_pc || place->site != anchor->site ||
	    place->extra_site != anchor->extra_site) {
		struct anchors_place *new_place = space_take(anchors->places, sizeof(*new_place));

		*new_place = (struct anchors_place){ block_pc, anchor->site, anchor->extra_site };
		place = anchors->last_place = new_place;
	} else if (state == anchors->last_state) {
		return;
	}
	*mark = (struct mark){ offset, (const uint8_t *)place - anchors->places->start, state };
	anchors->last_state = state;
	__atomic_store_n(&anchors->marks.next, (uint8_t *)(mark + 1), __ATOMIC_RELEASE);
}

bool anchors_find(const struct anchors *anchors, uint32_t offset, struct code_anchor *anchor)
{
	const struct mark *low = (const struct mark *)anchors->marks.start;
	const struct mark *high =
		(const struct mark *)__atomic_load_n(&anchors->marks.next, __ATOMIC_ACQUIRE);
	const struct anchors_place *place;

	if (low == high)
		return false;
	while (high - low > 1) {
		const struct mark *middle = low + (high - low) / 2;

		if (middle->offset <= offset)
			low = middle;
		else
			high = middle;
	}
	place = (const struct anchors_place *)(anchors->places->start + low->place);
	*anchor = (struct code_anchor){
		.site = place->site,
		.extra_site = place->extra_site,
		.ahead = low->state >> AHEAD_SHIFT,
		.done_bytes = low->state >> DONE_SHIFT,
		.flags = low->state >> FLAGS_SHIFT,
		.spilled = low->state >> SPILLED_SHIFT,
	};
	if (anchor->flags & ANCHOR_OWN)
		anchor->done_bytes += offset;
	anchor->pc = zone_swap(place->block_pc) + anchor->done_bytes;
	return true;
}

void anchors_clear(struct anchors *anchors)
{
	anchors->marks.next = anchors->marks.start;
	anchors->last_place = NULL;
}
