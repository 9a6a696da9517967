/* Writes the code of a route. Needs the runtime's lock. */
#pragma once

#include "usage/translate/core/route.h"
#include "usage/translate/x86/links.h"
#include "usage/translate/x86/writer.h"

/* It lies in the code, behind the jump of a LINK_EXIT. */
struct route_exit {
	uint32_t branch; /* the offset of the last four bytes of the branch that leaves the route */
	uint32_t site;	 /* for the blocks that have run by then */
	uint16_t live_flags;
	bool r11_in_slot;
} __attribute__((packed));

/* Its links are left for branch_finish_links(). */
void route_code_write(struct code_writer *writer, const struct code_route *route);

/* Writes what an exit does before its jump, so that the exit's target can follow at once. */
void route_code_write_exit(struct code_writer *writer, const struct route_exit *exit);

static inline const struct route_exit *route_code_exit_of(const struct link *link)
{
	return (const struct route_exit *)(gate_code_base + link->branch + sizeof(uint32_t));
}
