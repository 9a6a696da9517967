/* Writes translated code, and with it the anchors that say where the program stands at each
 * instruction. Set `state` to what holds before an instruction, and then write that instruction.
 *
 * r11 is the scratch register. Between blocks the program's value is in its slot: compilers use r11
 * little, and saving and restoring it around each use would chain all blocks through memory. */
#pragma once

#include <string.h>

#include "usage/translate/core/chain.h"
#include "usage/translate/core/code_cache.h"
#include "usage/translate/core/thread.h"

#define SLOT(member) offsetof(struct cpu_context, member)
#define SPILL_SLOT(number) (SLOT(spills) + (number) * sizeof(uint64_t))
#define GATE_JUMP_BYTES 8
#define COUNTER_SLOT(site) (THREAD_STATE_BYTES + (site) * sizeof(uint64_t))

/* The opcode, after an 0x0f where there is one, and the operand size. */
enum writer_opcode {
	OP_16 = 1 << 16,
	OP_64 = 1 << 17,
	OP_CRC = 1 << 18, /* has the prefixes of crc32 */
	OP_ADD_TO_MEMORY = OP_64 | 0x01,
	OP_ADD = OP_64 | 0x03,
	OP_LOAD_SIGNED_32 = OP_64 | 0x63,
	OP_COMPARE_CONSTANT = 0x81, /* with the extension EXTENSION_COMPARE */
	OP_STORE_16 = OP_16 | 0x89,
	OP_STORE_32 = 0x89,
	OP_STORE = OP_64 | 0x89,
	OP_LOAD_32 = 0x8b,
	OP_LOAD = OP_64 | 0x8b,
	OP_LEA_32 = 0x8d,
	OP_LEA = OP_64 | 0x8d,
	OP_STORE_CONSTANT = 0xc7,
	OP_CRC_8 = OP_CRC | 0x38f0,
	OP_CRC_32 = OP_CRC | 0x38f1,
	OP_MULTIPLY_16 = OP_16 | 0x0faf,
	OP_LOAD_BYTE = 0x0fb6,
	OP_LOAD_16 = 0x0fb7,
};

enum { EXTENSION_COMPARE = 7 };

enum { CONDITION_ZERO = 4, CONDITION_NOT_ZERO = 5, CONDITION_NOT_SIGN = 9, CONDITION_ALWAYS = -1 };

struct writer_address {
	int base; /* register numbers, or -1 */
	int index;
	uint8_t scale;
	bool narrow; /* 32-bit addressing */
	bool fs;
	int32_t displacement;
};

struct code_writer {
	struct code_stream *stream;
	enum code_variant variant;
	struct code_anchor state;
	bool own;	      /* see ANCHOR_OWN */
	bool r11_in_register; /* where the program's value is: one or both */
	bool r11_in_slot;
};

/* At a block's start, with nothing under way. */
struct code_writer writer_begin(enum code_variant variant, uint64_t pc);

/* One that goes on from the same state in the cold stream. */
struct code_writer writer_cold(const struct code_writer *writer);

/* The block is finished and counted, and the program is at `pc`. */
void writer_arrive(struct code_writer *writer, uint64_t pc);

/* This site, unless it is 0, has had a run that is not counted yet. */
void writer_owe(struct code_writer *writer, uint32_t site);

static inline uint8_t *writer_here(const struct code_writer *writer)
{
	return writer->stream->code.next;
}

static inline void writer_anchor(struct code_writer *writer)
{
	anchors_add(&writer->stream->anchors, writer_here(writer) - gate_code_base, &writer->state,
		    (writer->own ? ANCHOR_OWN : 0) |
			    (writer->r11_in_register ? 0 : ANCHOR_R11_SPILLED));
}

/* Goes on with the present instruction. */
static inline void write_more(struct code_writer *writer, const void *bytes, size_t count)
{
	memcpy(space_take(&writer->stream->code, count), bytes, count);
}

static inline void write_32(struct code_writer *writer, uint32_t value)
{
	write_more(writer, &value, sizeof(value));
}

/* These start an instruction: an added one, or one that stands for the program's. */
static inline void write_instruction(struct code_writer *writer, const void *bytes, size_t count)
{
	writer_anchor(writer);
	write_more(writer, bytes, count);
}

static inline void write_own(struct code_writer *writer, const void *bytes, size_t count)
{
	writer->own = true;
	write_instruction(writer, bytes, count);
	writer->own = false;
}

static inline void write_copy(struct code_writer *writer, const uint8_t bytes[STEP_BYTES],
			      size_t count)
{
	write_own(writer, bytes, STEP_BYTES);
	writer->stream->code.next -= STEP_BYTES - count;
}

#define WRITE(writer, ...)                                          \
	write_instruction(writer, (const uint8_t[]){ __VA_ARGS__ }, \
			  sizeof((const uint8_t[]){ __VA_ARGS__ }))

#define WRITE_OWN(writer, ...)                              \
	write_own(writer, (const uint8_t[]){ __VA_ARGS__ }, \
		  sizeof((const uint8_t[]){ __VA_ARGS__ }))

void write_nops(struct code_writer *writer, size_t size_bytes);
void write_constant(struct code_writer *writer, int reg, uint64_t value);
void write_program_address(struct code_writer *writer, int reg, uint64_t address);

/* `reg` is a register, or the opcode's extension. */
void write_with_slot(struct code_writer *writer, enum writer_opcode opcode, int reg, uint32_t slot);

/* The address must be within reach. */
void write_with_relative(struct code_writer *writer, enum writer_opcode opcode, int reg,
			 uint64_t address);

/* Loads the address into r11, or what it holds. It is the program's, so it may name r11 too. */
void write_address_to_r11(struct code_writer *writer, enum writer_opcode opcode,
			  const struct writer_address *address);

/* The same for an address that is the translator's own. */
void write_with_address(struct code_writer *writer, enum writer_opcode opcode, int reg,
			const struct writer_address *address);

struct writer_address writer_address_of(const struct chain_step *step,
					const ZydisDecodedOperand *operand);
bool writer_reaches(const struct code_writer *writer, uint64_t address);

/* Frees r11, as blocks expect it; puts the program's value back in it. */
void writer_borrow_r11(struct code_writer *writer);
void writer_return_r11(struct code_writer *writer);

void writer_spill(struct code_writer *writer, int reg);
void writer_unspill(struct code_writer *writer);

/* Keeps rax or rcx in r11 for a moment. */
void writer_park(struct code_writer *writer, int reg);
void writer_unpark(struct code_writer *writer);

/* The first parks rax. If the flags turn out to be dead, writer_unpark() replaces the second. */
void writer_flags_to_ax(struct code_writer *writer);
void writer_flags_from_ax(struct code_writer *writer);

/* Between these the arithmetic flags are free. Both overwrite r11. */
void writer_spill_flags(struct code_writer *writer);
void writer_restore_flags(struct code_writer *writer);

/* The counter changes with the last instruction written. */
void write_count(struct code_writer *writer, uint32_t site, int8_t amount, uint16_t live_flags);

/* Returns the branch's last four bytes, for writer_link(). `target` may be NULL for now. */
uint8_t *write_branch(struct code_writer *writer, int condition, const uint8_t *target);

/* Redirects a branch, which other threads may be running, by its last four bytes. */
void writer_link(uint8_t *rel32, const uint8_t *target);

/* Leaves through the gate whose address is in `gate_slot`. */
void write_request(struct code_writer *writer, uint32_t gate_slot, struct gate_request request);

/* The same with the address at which the program goes on: see zone_swap(). */
void write_request_at(struct code_writer *writer, enum gate_request_kind kind, uint64_t pc);

void write_gate_jump(struct code_writer *writer, uint32_t gate_slot);
