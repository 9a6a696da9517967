/* Code in writable or shared memory can change at any time, so each block checks its source.
 * A route checks all its blocks up to the next store at once.
 *
 * It compares a CRC-32C, which takes one instruction for eight bytes and leaves the flags alone.
 * That finds every change within four bytes, and all but one in 2^32 of the others. The loads are
 * aligned, since the program may have turned alignment checks on. */
#include <string.h>

#include "usage/translate/x86/block.h"

#define JUMP_BYTES 5
#define MOVE_TO_ECX 0xb9
#define CRC_PREFIX 0xf2
#define CRC_16_PREFIX 0x66
#define WORD_BYTES sizeof(uint64_t)

/* Neighbouring bytes that are checked, as they were when they were decoded. */
struct source {
	uint64_t start;
	size_t size_bytes;
	uint8_t bytes[ROUTE_MAX_STEPS * STEP_BYTES + 2 * WORD_BYTES];
};

void verify_align(struct code_writer *writer)
{
	size_t room = -(uintptr_t)writer_here(writer) % CACHE_LINE_BYTES;

	if (room < WORD_BYTES)
		write_nops(writer, room);
}

/*     jmp  target        over the block's first instruction, in one store
 */
void verify_redirect(uint8_t *entry, const uint8_t *target)
{
	int32_t distance = target - (entry + JUMP_BYTES);
	uint8_t patched[WORD_BYTES];
	uint64_t word;

	memcpy(patched, entry, sizeof(patched));
	patched[0] = 0xe9;
	memcpy(patched + 1, &distance, sizeof(distance));
	memcpy(&word, patched, sizeof(word));
	__asm__ volatile("movq %1, (%0)" : : "r"(entry), "r"(word) : "memory");
}

/* Takes the steps that follow one another from `first` on, and returns the one after them. */
static const struct chain_step *copy_source(const struct chain_step *first,
					    const struct chain_step *end, uint64_t unit,
					    struct source *source)
{
	const struct chain_step *after = first + 1;

	while (after < end && after->pc == step_end(after - 1))
		after++;
	source->start = first->pc & -unit;
	source->size_bytes = ((step_end(after - 1) + unit - 1) & -unit) - source->start;
	memcpy(source->bytes, (const void *)source->start, source->size_bytes);
	for (const struct chain_step *step = first; step < after; step++)
		memcpy(source->bytes + (step->pc - source->start), step->bytes, step->length);
	return after;
}

static uint32_t add_to_checksum(uint32_t sum, const struct source *source)
{
	for (size_t i = 0; i < source->size_bytes; i++)
		__asm__("crc32b %1, %0" : "+r"(sum) : "m"(source->bytes[i]));
	return sum;
}

/*     mov   $source, %r11       only if it is out of reach
 *     crc32 source, %rcx        for each piece: relative to rip, or else to r11
 */
static void write_checksum(struct code_writer *writer, const struct source *source, bool reaches)
{
	static const enum writer_opcode opcodes[] = {
		[1] = OP_CRC_8, [2] = OP_16 | OP_CRC_32, [4] = OP_CRC_32, [8] = OP_64 | OP_CRC_32
	};

	if (!reaches)
		write_constant(writer, R11, source->start);
	for (size_t at = 0, width; at < source->size_bytes; at += width) {
		for (width = WORD_BYTES;
		     (source->start + at) % width || at + width > source->size_bytes;)
			width /= 2;
		if (reaches)
			write_with_relative(writer, opcodes[width], RCX, source->start + at);
		else
			write_with_address(writer, opcodes[width], RCX,
					   &(struct writer_address){
						   .base = R11, .index = -1, .displacement = at });
	}
}

/* Whole words are quicker, but they hold the neighbours too, which may be what changes:
 *
 *     mov   $0, %ecx
 *     ...                       the checksum of each source
 *     lea   -checksum(%rcx), %ecx
 */
static void write_difference_to_rcx(const struct code_block *block, const struct chain_step *end,
				    bool reaches)
{
	uint64_t unit = block->chain->was_stale ? 1 : WORD_BYTES;
	struct source source;
	uint32_t sum = 0;

	write_constant(block->writer, RCX, 0);
	for (const struct chain_step *step = block->steps; step < end;) {
		step = copy_source(step, end, unit, &source);
		sum = add_to_checksum(sum, &source);
		write_checksum(block->writer, &source, reaches);
	}
	write_with_address(
		block->writer, OP_LEA_32, RCX,
		&(struct writer_address){ .base = RCX, .index = -1, .displacement = -sum });
}

static void write_restore_rcx(struct code_writer *writer)
{
	if (writer->state.spilled == SPILLED_RCX_IN_R11)
		writer_unpark(writer);
	else
		writer_unspill(writer);
}

/*     ...                       restores rcx
 *     count                     what a route owes
 *     request                   with the address to go on at
 *     .quad pc                  of what is to be translated again: the block, or the route's first
 */
static const uint8_t *write_stale_exit(const struct code_block *block)
{
	const struct chain_step *stale =
		block->chain->is_route ? block->chain->steps : block->steps;
	struct code_writer cold = writer_cold(block->writer);
	const uint8_t *start = writer_here(&cold);
	uint64_t stale_pc = zone_swap(stale->pc);

	write_restore_rcx(&cold);
	if (block->owed_site)
		write_count(&cold, block->owed_site, 1, FLAGS_ARITHMETIC);
	writer_owe(&cold, 0);
	write_request_at(&cold, REQUEST_STALE, block->steps->pc);
	write_more(&cold, &stale_pc, sizeof(stale_pc));
	return start;
}

static bool reaches_all(const struct code_block *block, const struct chain_step *end)
{
	for (const struct chain_step *step = block->steps; step < end; step++)
		if (!writer_reaches(block->writer, step->pc))
			return false;
	return true;
}

/*            mov   %rcx, %r11       or, out of reach        mov %rcx, %gs:spill
 *            ...                    the difference to rcx
 *            jrcxz same
 *            jmp   stale
 *     same:  mov   %r11, %rcx
 */
void verify_write(const struct code_block *block, const struct chain_step *end)
{
	struct code_writer *writer = block->writer;
	bool reaches = reaches_all(block, end);
	uint8_t *distance;

	writer_owe(writer, block->owed_site);
	writer_borrow_r11(writer);
	if (reaches) {
		WRITE(writer, 0x3e, 0x3e, 0x49, 0x89,
		      0xcb); /* as long as a jump, by idle prefixes */
		writer->state.spilled = SPILLED_RCX_IN_R11;
	} else {
		writer_spill(writer, RCX);
	}
	write_difference_to_rcx(block, end, reaches);
	WRITE(writer, 0xe3, 0);
	distance = writer_here(writer) - 1;
	write_branch(writer, CONDITION_ALWAYS, write_stale_exit(block));
	*distance = writer_here(writer) - (distance + 1);
	write_restore_rcx(writer);
}

bool verify_is_starting(const struct cpu_state *host)
{
	uint8_t next = *(const uint8_t *)host->pc;

	return next == MOVE_TO_ECX ||
	       (!host->registers[RCX] && (next == CRC_PREFIX || next == CRC_16_PREFIX));
}
