/* The parts that translate one block: a run of instructions that one counter stands for. */
#pragma once

#include "usage/translate/x86/links.h"
#include "usage/translate/x86/recover.h"
#include "usage/translate/x86/writer.h"

#define BLOCK_MAX_PROBES (2 * CHAIN_MAX_STEPS)

/* The test of one access, for the cache model. It may stand before an earlier step. */
struct block_probe {
	struct writer_address address;
	uint8_t position;
	uint8_t step;
	uint8_t access;
};

struct code_block {
	struct code_writer *writer;
	const struct code_chain *chain;
	struct chain_step *steps;
	size_t count;
	uint32_t site;
	uint32_t not_taken_site; /* or 0 */
	uint32_t owed_site;	 /* for the blocks before it in a route; or 0 */
	struct block_probe probes[BLOCK_MAX_PROBES];
	size_t probe_count;
};

static inline const struct chain_step *block_last_step(const struct code_block *block)
{
	return &block->steps[block->count - 1];
}

/* Finds its sites and live flags, pads up to where it is to start, and writes it. */
void block_prepare(struct code_block *block, bool paired);
void block_align(const struct code_block *block);
void block_write(struct code_block *block);

/* For routes, whose blocks have their sites already: all but a final branch, which is counted once
 * or not at all; and that branch. */
void block_write_body(const struct code_block *block, bool is_counted);
void block_write_end(const struct code_block *block);

/* copy.c: the program's own instruction, which the writer's state then passes. */
void copy_step(struct code_writer *writer, const struct chain_step *step);

/* branch.c: whatever ends the block, after its other steps. A chain's last block needs a link to
 * the code that follows it. */
void branch_write(const struct code_block *block);
void branch_link(struct code_writer *writer, int condition, uint64_t pc, enum link_kind kind);

/* What a call does to the stack. It may overwrite the register. */
void branch_write_push(struct code_writer *writer, uint64_t address, int free_register);

/* The fall-through of a conditional branch, where an unrolled loop's early exits join. */
void branch_fall_through(const struct code_block *block, struct code_writer *writer);

/* Points the links that have been written, for the code at `pc`, at their targets or at stubs. */
void branch_finish_links(enum code_variant variant, uint64_t pc);

/* Returns the landing pad for indirect branches to `pc`. Nothing may fall through to here, and that
 * block is to follow. */
const uint8_t *branch_write_pad(struct code_writer *writer, uint64_t pc);

/* elements.c: a step whose work varies, with the code that counts how much it does. */
void elements_write_step(const struct code_block *block, const struct chain_step *step);

/* probe.c */
void probes_plan(struct code_block *block);
void probes_write_before(const struct code_block *block, size_t position);

/* For a gather, scatter, rep string or tile. The flags are free and, if it has a mask, that is in
 * the thread's record_detail. */
void probes_write_elements(const struct code_block *block, const struct chain_step *step);
bool probes_need_elements(const struct code_block *block, const struct chain_step *step);

/* verify.c: code that leaves by REQUEST_STALE unless the steps from the block's up to `end` are as
 * they were. Its first instruction, which verify_align() places, can be replaced by
 * verify_redirect(). */
void verify_align(struct code_writer *writer);
void verify_write(const struct code_block *block, const struct chain_step *end);
void verify_redirect(uint8_t *entry, const uint8_t *target);

/* Whether a thread that has rcx set aside, at the head of a block, has yet to read any source. */
bool verify_is_starting(const struct cpu_state *host);
