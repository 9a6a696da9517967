/* Code in writable or shared memory can change at any time, so each block checks its source. */
#include <string.h>

#include "usage/translate/x86/block.h"

#define JUMP_BYTES 5
#define COMPARE_EXTENSION 7

void verify_align(struct code_writer *writer)
{
	size_t room = -(uintptr_t)writer_here(writer) % sizeof(uint64_t);

	if (room < JUMP_BYTES)
		write_nops(writer, room);
}

void verify_redirect(uint8_t *entry, const uint8_t *target)
{
	size_t offset = (uintptr_t)entry % sizeof(uint64_t);
	uint64_t *word = (uint64_t *)(entry - offset);
	int32_t distance = target - (entry + JUMP_BYTES);
	uint64_t patched = *word;

	((uint8_t *)&patched)[offset] = 0xe9;
	memcpy((uint8_t *)&patched + offset + 1, &distance, sizeof(distance));
	__atomic_store_n(word, patched, __ATOMIC_RELEASE);
}

static const uint8_t *write_stale_exit(const struct code_writer *writer)
{
	struct code_writer cold = writer_cold(writer);
	const uint8_t *start = writer_here(&cold);

	writer_restore_flags(&cold);
	writer_settle_r11(&cold);
	write_request(&cold, SLOT(enter_address), (struct gate_request){ .kind = REQUEST_STALE });
	write_more(&cold, &cold.state.pc, sizeof(cold.state.pc));
	return start;
}

/* The flags are kept even if this version of the block ignores them, since the next may not. The
 * loads are aligned, since the program may have turned alignment checks on. */
void verify_write(const struct code_block *block)
{
	static const enum writer_opcode compares[] = { [1] = 0x80, [2] = OP_16 | 0x81, [4] = 0x81 };
	struct code_writer *writer = block->writer;
	uint64_t pc = block->steps->pc;
	size_t size_bytes = step_end(block_last_step(block)) - pc;
	uint8_t source[BLOCK_MAX_BYTES];
	const uint8_t *stale;

	for (const struct chain_step *step = block->steps; step < block->steps + block->count;
	     step++)
		memcpy(source + (step->pc - pc), step->bytes, step->instruction.info.length);
	write_nops(writer, JUMP_BYTES);
	writer_spill_flags(writer);
	stale = write_stale_exit(writer);
	write_constant(writer, R11, pc);
	for (size_t at = 0, width; at < size_bytes; at += width) {
		for (width = 4; (pc + at) % width || at + width > size_bytes;)
			width /= 2;
		write_with_address(
			writer, compares[width], COMPARE_EXTENSION,
			&(struct writer_address){ .base = R11, .index = -1, .displacement = at });
		write_more(writer, source + at, width);
		write_branch(writer, CONDITION_NOT_ZERO, stale);
	}
	writer_restore_flags(writer);
}
