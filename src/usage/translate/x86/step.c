#include "usage/translate/x86/step.h"

#include <stdio.h>
#include <string.h>

#include "usage/translate/core/runtime.h"

#define VSYSCALL_PAGE 0xffffffffff600000

/* lib/counters.c asks for the thread's totals with this no-op. */
static const uint8_t marker[] = { 0x0f, 0x1f, 0x80, 0x53, 0x41, 0x57, 0x48 };

static int32_t distance_to_target(const struct chain_step *step)
{
	size_t size_bytes = step->shape->immediate_bytes;
	const uint8_t *start = step->bytes + step->length - size_bytes;
	int32_t distance;

	if (size_bytes == sizeof(int8_t))
		return (int8_t)start[0];
	if (size_bytes == sizeof(int16_t))
		return (int16_t)(start[0] | start[1] << 8);
	memcpy(&distance, start, sizeof(distance));
	return distance;
}

/* It decodes a copy, because another thread may be rewriting the original. */
bool step_decode(struct chain_step *step, uint64_t pc, size_t size_bytes)
{
	const struct shape *shape;

	if (size_bytes == STEP_BYTES)
		memcpy(step->bytes, (const void *)pc, STEP_BYTES);
	else
		memcpy(step->bytes, (const void *)pc, size_bytes);
	shape = shapes_find(step->bytes, size_bytes);
	if (!shape)
		return false;
	step->pc = pc;
	step->shape = shape;
	step->flow = shape->flow;
	step->length = shape->length;
	step->leads = false;
	step->target = shape->is_relative ? step_end(step) + distance_to_target(step) : 0;
	if (shape->mnemonic == ZYDIS_MNEMONIC_NOP && runtime.settings.markers &&
	    memcmp(step->bytes, marker, sizeof(marker)) == 0)
		step->flow = FLOW_MARKER;
	return true;
}

const struct x86_instruction *step_instruction(const struct chain_step *step)
{
	static struct x86_instruction instruction;
	static uint8_t bytes[STEP_BYTES];

	if (instruction.info.length != step->length ||
	    memcmp(bytes, step->bytes, step->length) != 0) {
		memcpy(bytes, step->bytes, sizeof(bytes));
		x86_decode(bytes, step->length, &instruction);
	}
	return &instruction;
}

const char *step_describe_obstacle(const struct chain_step *step)
{
	static char text[160];

	snprintf(text, sizeof(text), "%s (%s)", shape_obstacle(step_instruction(step)),
		 ZydisMnemonicGetString(step->shape->mnemonic));
	return text;
}

const char *step_describe_undecodable(const struct chain_step *step)
{
	const uint8_t *bytes = step->bytes;
	static char text[80];

	snprintf(text, sizeof(text),
		 "runs an instruction that can't be decoded (%02x %02x %02x %02x %02x %02x)",
		 bytes[0], bytes[1], bytes[2], bytes[3], bytes[4], bytes[5]);
	return text;
}

const char *step_describe_missing(uint64_t pc)
{
	return page_floor(pc) == VSYSCALL_PAGE ? "calls the obsolete vsyscall page" : NULL;
}

bool step_is_indexed(const struct x86_instruction *instruction)
{
	for (size_t i = 0; i < instruction->info.operand_count; i++)
		if (instruction->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    instruction->operands[i].mem.type == ZYDIS_MEMOP_TYPE_VSIB)
			return true;
	return false;
}
