/* Collects the counters of translated processes into sums that outlive them. */
#pragma once

#include "base/map.h"
#include "platform/host/symbols.h"
#include "usage/translate/supervisor.h"

/* A site, summed over all threads and processes. */
struct piece {
	struct symbol_object *object;
	struct session_site site;
	uint64_t runs;
	struct quantities work;

	/* With the mix: the widest register that it uses, and the instructions that use a whole
	 * one. */
	uint8_t width;
	uint64_t vector_instructions;
};

/* What one process did between two execs. */
struct program_work {
	uint32_t number;
	int32_t pid;
	char *path;
	uint64_t threads;
	struct quantities work;
};

/* Zeroed is empty. */
struct harvest {
	struct symbols *symbols;
	struct piece **pieces;
	size_t piece_count;
	struct program_work *programs;
	size_t program_count;
	struct map forms; /* from term_form() to a uint64_t of runs */
	struct quantities total;
	char *device_runtimes; /* "CUDA, OpenCL", or NULL */
	size_t unfinished;     /* processes that were still running at the end */
	bool damaged;	       /* the program has written over its counters' descriptions */

	struct map objects; /* from a symbol_object to a map of its pieces */
};

/* Takes the images that have finished, and frees their slots. */
void harvest_finished(struct harvest *harvest, const struct supervisor *supervisor);

/* Takes all that remain, and leaves the pieces in the order of their objects and offsets. */
void harvest_rest(struct harvest *harvest, const struct supervisor *supervisor);

/* The total so far, with that of the images which are still running. */
struct quantities harvest_peek(const struct harvest *harvest, const struct supervisor *supervisor);

void harvest_release(struct harvest *harvest);

static inline uint64_t piece_target(const struct piece *piece)
{
	return piece->site.offset + piece->site.branch_offset;
}

static inline uint64_t piece_end(const struct piece *piece)
{
	return piece->site.offset + piece->site.size_bytes;
}

static inline bool piece_is_run(const struct piece *piece)
{
	return piece->site.kind <= SITE_CONDITIONAL;
}

static inline bool piece_branches_back(const struct piece *piece)
{
	return (piece->site.kind == SITE_JUMP || piece->site.kind == SITE_CONDITIONAL) &&
	       piece_target(piece) < piece_end(piece);
}
