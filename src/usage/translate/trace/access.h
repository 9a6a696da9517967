/* How a traced instruction reaches its copy of memory, and leaves its address in the trace. These
 * run for most steps, so they are inline. */
#pragma once

#include "usage/translate/trace/tracer.h"

static inline void access_record(struct tracer *tracer, const struct tracer_operation *operation,
				 uint64_t address)
{
	bool is_first = tracer->next_step == tracer->trace->step_count;
	uint64_t number = is_first ? (uint64_t)(operation - tracer->operations) : TRACE_FURTHER;

	tracer->trace->steps[tracer->next_step++] =
		number << TRACE_NUMBER_SHIFT | trace_step_address(address);
}

static inline struct shadow_line *access_reach(struct tracer *tracer,
					       struct tracer_operation *operation, uint64_t address,
					       bool stores)
{
	struct shadow_line *line = operation->line;

	if (!line || line->address != (address & -TRACE_LINE_BYTES))
		line = operation->line = shadow_find(&tracer->shadow, address);
	if (!line)
		return NULL;
	if (stores && !(line->flags & TRACE_LINE_WRITTEN))
		shadow_make_writable(&tracer->shadow, line);
	if (!line->uses++)
		line->first_step = tracer->trace->step_count;
	return line;
}

static inline bool access_move_bytes(struct tracer *tracer, struct tracer_operation *operation,
				     uint64_t address, void *value, size_t size_bytes, bool stores)
{
	typedef uint64_t any_word __attribute__((may_alias, aligned(1)));

	for (size_t done = 0; done < size_bytes;) {
		size_t offset = (address + done) % TRACE_LINE_BYTES;
		struct shadow_line *line = access_reach(tracer, operation, address + done, stores);
		uint8_t *own = (uint8_t *)value + done, *kept, *to, *from;

		if (!line)
			return false;
		kept = (uint8_t *)line->words + offset;
		to = stores ? kept : own;
		from = stores ? own : kept;
		if (size_bytes - done >= sizeof(any_word) &&
		    offset <= TRACE_LINE_BYTES - sizeof(any_word)) {
			*(any_word *)to = *(any_word *)from;
			done += sizeof(any_word);
		} else {
			*to = *from;
			done++;
		}
	}
	return true;
}

static inline uint64_t access_address_of(const struct tracer *tracer,
					 const struct tracer_operation *operation, uint64_t index)
{
	uint64_t address = tracer->state.registers[operation->base] + index * operation->scale +
			   operation->displacement;

	return (operation->is_narrow ? (uint32_t)address : address) +
	       (operation->uses_fs ? tracer->fs_base : 0);
}
