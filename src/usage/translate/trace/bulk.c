/* Runs the instructions that touch many addresses: strings, gathers and scatters. */
#include "usage/translate/trace/access.h"

#define MOST_STRING_BYTES (1U << 20)

/* A line's worth at a time, unless the source is so close behind that it would be overwritten. */
static bool run_string_part(struct tracer *tracer, struct tracer_operation *operation,
			    size_t size_bytes)
{
	uint64_t *registers = tracer->state.registers;
	size_t element = operation->size_bytes;
	bool is_close = operation->loads && registers[RDI] - registers[RSI] < TRACE_LINE_BYTES;
	size_t piece = is_close ? element : size_bytes;
	uint8_t bytes[TRACE_LINE_BYTES];

	if (operation->loads)
		access_record(tracer, operation, registers[RSI]);
	access_record(tracer, operation, registers[RDI]);
	for (size_t i = 0; !operation->loads && i < size_bytes; i++)
		bytes[i] = registers[RAX] >> (i & (element - 1)) * 8;
	for (size_t done = 0; done < size_bytes; done += piece) {
		if ((operation->loads &&
		     !access_move_bytes(tracer, operation, registers[RSI], bytes, piece, false)) ||
		    !access_move_bytes(tracer, operation, registers[RDI], bytes, piece, true))
			return false;
		registers[RSI] += operation->loads ? piece : 0;
		registers[RDI] += piece;
	}
	return true;
}

bool tracer_run_string(struct tracer *tracer, struct tracer_operation *operation)
{
	uint64_t count = operation->repeats ? tracer->state.registers[RCX] : 1;
	uint64_t left = count * operation->size_bytes;

	if (count > MOST_STRING_BYTES / operation->size_bytes ||
	    tracer->next_step + 2 * (left / TRACE_LINE_BYTES + 1) >= TRACE_MOST_STEPS)
		return false;
	for (size_t part; left; left -= part) {
		part = left < TRACE_LINE_BYTES ? left : TRACE_LINE_BYTES;
		if (!run_string_part(tracer, operation, part))
			return false;
	}
	if (operation->repeats)
		tracer->state.registers[RCX] = 0;
	return true;
}

bool tracer_run_lanes(struct tracer *tracer, struct tracer_operation *operation)
{
	typedef int32_t any_int32 __attribute__((may_alias));
	typedef int64_t any_int64 __attribute__((may_alias));
	struct tracer_state *state = &tracer->state;
	size_t size = operation->size_bytes;

	operation->stub();
	for (size_t lane = 0; lane < operation->lanes; lane++) {
		int64_t index = operation->index_bytes == sizeof(any_int64) ?
					((any_int64 *)state->indexes)[lane] :
					((any_int32 *)state->indexes)[lane];
		uint64_t address = access_address_of(tracer, operation, index);

		if (!(operation->has_opmask ? state->mask[lane / 8] >> lane % 8 & 1 :
					      state->mask[(lane + 1) * size - 1] >> 7))
			continue;
		access_record(tracer, operation, address);
		if (!access_move_bytes(tracer, operation, address, state->data + lane * size, size,
				       operation->stores))
			return false;
	}
	for (size_t i = 0; i < TRACER_VECTOR_BYTES; i++) {
		((volatile uint8_t *)state->mask)[i] = 0;
		if (i >= operation->lanes * size)
			state->data[i] = 0;
	}
	operation->second_stub();
	return true;
}
