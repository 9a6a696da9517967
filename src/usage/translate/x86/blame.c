#include "usage/translate/x86/blame.h"

#include <string.h>

#include "usage/translate/core/code_cache.h"
#include "usage/translate/core/sites.h"
#include "usage/translate/linux/guest.h"
#include "usage/translate/x86/block.h"

#define PREFIX_OPERAND_16 0x66
#define PREFIX_REPEAT 0xf3
#define PREFIX_REPEAT_UNEQUAL 0xf2
#define REX_MASK 0xf0
#define REX 0x40
#define FIRST_STRING_OPCODE 0xa4
#define LAST_STRING_OPCODE 0xaf

/* A fast string that faults stops within this of the page that it could not reach. */
#define STRING_STEP_BYTES 64

static bool repeats_string(const uint8_t *code)
{
	code += *code == PREFIX_OPERAND_16;
	if (*code != PREFIX_REPEAT && *code != PREFIX_REPEAT_UNEQUAL)
		return false;
	code++;
	code += (*code & REX_MASK) == REX;
	return *code >= FIRST_STRING_OPCODE && *code <= LAST_STRING_OPCODE;
}

static bool is_at_page_edge(uint64_t address)
{
	return (address + STRING_STEP_BYTES) % PAGE_BYTES <= STRING_STEP_BYTES;
}

/* A fault sets the resume flag in the state that it saves, and an interrupt doesn't, unless it
 * parts a repeated string (Intel SDM, volume 3, 18.3.1.1). */
static bool returns_from_fault(const struct cpu_state *host)
{
	if (!(host->flags & FLAG_RESUME))
		return false;
	return !repeats_string((const uint8_t *)host->pc) ||
	       is_at_page_edge(host->registers[RDI]) || is_at_page_edge(host->registers[RSI]);
}

/* A return leaves its address just below the stack pointer. The processor would have predicted it,
 * and mispredicts the jump that stands for it far more often. */
static enum sample_place place_in_lookup(const struct cpu_state *host)
{
	uint64_t popped = 0;

	guest_copy(&popped, host->registers[RSP] - sizeof(popped), sizeof(popped));
	return popped == host->registers[R11] ? SAMPLE_IN_ADDED_CODE : SAMPLE_AT_BLOCK_HEAD;
}

static enum sample_place place_in_code(const struct runtime_thread *thread,
				       const struct cpu_state *host, const struct code_anchor *here)
{
	bool is_own = here->flags & ANCHOR_OWN;
	struct code_anchor before = { .flags = ANCHOR_OWN };

	if (returns_from_fault(host))
		return is_own ? SAMPLE_IN_FAULT : SAMPLE_IN_RUNTIME;
	if (is_own && repeats_string((const uint8_t *)host->pc))
		return SAMPLE_IN_PROGRAM;
	code_cache_anchor(host->pc - 1, &before);
	if (here->flags & ANCHOR_PC_IN_R11 ||
	    (before.flags & (ANCHOR_PC_IN_R11 | ANCHOR_OWN)) == ANCHOR_PC_IN_R11)
		return place_in_lookup(host);
	/* What lies before a block's first instruction is not what ran before it: a branch did. */
	if (before.flags & ANCHOR_OWN || (!here->done_bytes && before.site != here->site))
		return SAMPLE_IN_PROGRAM;
	/* Checking generated code for changes takes far longer than a misprediction before it. */
	if ((before.spilled == RCX || before.spilled == SPILLED_RCX_IN_R11) &&
	    !verify_is_starting(host))
		return SAMPLE_IN_ADDED_CODE;
	if (!here->done_bytes &&
	    (thread->variant == VARIANT_COUNTING || here->ahead > before.ahead))
		return SAMPLE_AT_BLOCK_HEAD;
	return SAMPLE_IN_ADDED_CODE;
}

struct blame blame_find(const struct runtime_thread *thread, const struct cpu_state *host)
{
	struct blame blame = { SAMPLE_IN_RUNTIME, *host };
	struct code_anchor anchor;

	if (host->pc == (uint64_t)gate_shield_lifted)
		return blame_system_call(thread, SAMPLE_IN_CALL);
	recover_registers(thread, &blame.state);
	if (code_cache_anchor(host->pc, &anchor)) {
		blame.place = place_in_code(thread, host, &anchor);
		blame.site = sites_last_part(anchor.site);
	} else if (host->pc >= (uint64_t)gate_record && host->pc < (uint64_t)gate_record_end) {
		blame.place = SAMPLE_IN_ADDED_CODE;
	}
	return blame;
}

struct blame blame_system_call(const struct runtime_thread *thread, enum sample_place place)
{
	struct blame blame = { place, { .pc = thread->cpu.syscall_pc } };

	memcpy(blame.state.registers, thread->cpu.registers, sizeof(blame.state.registers));
	return blame;
}

bool blame_is_in_call(const struct cpu_state *host)
{
	return host->pc >= (uint64_t)gate_shield_call && host->pc <= (uint64_t)gate_shield_lifted;
}
