#include "assay/causes/dataflow.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

#define STORE_SLOTS 4096
#define STORE_GRAIN_BYTES 4
#define FILL_SLOTS 1021
#define STORES_IN_FLIGHT 64 /* an older store has reached L1 */
#define SPARSE_SHARE 0.5

/* Positions are 0 for none; no modelled step has that one. */
struct dataflow {
	struct study *study;
	size_t position;
	size_t writers[X86_PLACE_COUNT];
	size_t guards[X86_PLACE_COUNT];
	size_t store_count;
	struct {
		size_t position, count;
	} stores[STORE_SLOTS];
	struct {
		uint64_t line;
		size_t position;
	} fills[FILL_SLOTS];

	/* For recent steps, the last miss that their results stem from. */
	size_t origins[STUDY_HISTORY];
	size_t redirected_by; /* a miss that a mispredicted branch has just waited for */
};

static uint16_t link_to(const struct dataflow *flow, size_t position)
{
	return position && flow->position - position < STUDY_HISTORY ? flow->position - position :
								       0;
}

static unsigned number_at(const struct dataflow *flow, size_t position)
{
	return position ? study_step_at(flow->study, position)->number : STUDY_NOBODY;
}

/* Returns the last miss that any of them stems from. */
static size_t link_places(struct dataflow *flow, struct study_step *step, uint64_t places,
			  uint16_t *links, size_t link_count, struct study_vote *producers)
{
	size_t origin = 0;

	for (size_t i = 0; places && i < link_count; i++, places &= places - 1) {
		unsigned place = __builtin_ctzll(places);
		size_t writer = flow->writers[place];

		links[i] = link_to(flow, writer);
		study_vote(&producers[i], number_at(flow, writer));
		if (links[i])
			origin = MAX(origin, flow->origins[writer % STUDY_HISTORY]);
		step->guard = link_to(flow, flow->guards[place]) ?: step->guard;
	}
	return origin;
}

static bool covers(uint64_t start, unsigned size_bytes, uint64_t address, unsigned inner_bytes)
{
	return start <= address && address + inner_bytes <= start + size_bytes;
}

/* Cores rename integers that pass through a fixed place, such as a slot on the stack. */
static enum study_forward forward_of(const struct study_instruction *store, uint64_t stored,
				     const struct study_instruction *load, uint64_t loaded)
{
	if (!covers(stored, store->size_bytes, loaded, load->size_bytes))
		return FORWARD_STALLED;
	if (store->is_vector || load->is_vector)
		return FORWARD_VECTOR;
	if (load->size_bytes == store->size_bytes && load->size_bytes >= sizeof(uint32_t) &&
	    load->addresses == store->addresses && __builtin_popcountll(load->addresses) <= 1)
		return FORWARD_RENAMED;
	return FORWARD_INTEGER;
}

static size_t link_store(struct dataflow *flow, struct study_step *step,
			 struct study_instruction *load, uint64_t address)
{
	const struct study *study = flow->study;
	size_t latest = 0, count = 0;

	for (uint64_t grain = address / STORE_GRAIN_BYTES;
	     grain * STORE_GRAIN_BYTES < address + load->size_bytes; grain++) {
		size_t position = flow->stores[grain % STORE_SLOTS].position;
		uint64_t stored = study_address_at(study, position);

		if (position > latest && link_to(flow, position) &&
		    stored < address + load->size_bytes &&
		    address < stored + study->instructions[number_at(flow, position)].size_bytes) {
			latest = position;
			count = flow->stores[grain % STORE_SLOTS].count;
		}
	}
	if (!latest || flow->store_count - count > STORES_IN_FLIGHT)
		return 0;
	step->store = link_to(flow, latest);
	step->forward = forward_of(&study->instructions[number_at(flow, latest)],
				   study_address_at(study, latest), load, address);
	load->forwards++;
	load->stalled_forwards += step->forward == FORWARD_STALLED;
	study_vote(&load->producers[ARRAY_LENGTH(load->producers) - 1], number_at(flow, latest));
	return flow->origins[latest % STUDY_HISTORY];
}

static void note_store(struct dataflow *flow, uint64_t address, unsigned size_bytes)
{
	flow->store_count++;
	for (uint64_t grain = address / STORE_GRAIN_BYTES;
	     grain * STORE_GRAIN_BYTES < address + size_bytes; grain++) {
		flow->stores[grain % STORE_SLOTS].position = flow->position;
		flow->stores[grain % STORE_SLOTS].count = flow->store_count;
	}
}

/* Returns the miss that the loaded value stems from, if no prefetcher hides it. */
static size_t link_line(struct dataflow *flow, struct study_step *step,
			struct study_instruction *instruction, uint64_t line, size_t address_origin)
{
	union study_access *access = &step->access;
	size_t waited_for = MAX(address_origin, flow->redirected_by);

	if (!access->level) {
		if (flow->fills[line % FILL_SLOTS].line == line)
			step->fill = link_to(flow, flow->fills[line % FILL_SLOTS].position);
		return step->fill ? flow->origins[(flow->position - step->fill) % STUDY_HISTORY] :
				    0;
	}
	access->is_sparse = study_line_share(&instruction->accesses) < SPARSE_SHARE;
	access->only_stores = !step->loads;
	if (access->is_sparse)
		access->kind = MISS_SCATTERED;
	else if (study_is_steady(&instruction->accesses) && instruction->accesses.stride.value &&
		 llabs(instruction->accesses.stride.value) <= instruction->size_bytes)
		access->kind = MISS_STREAMED; /* the first lines of a stream, too */
	/* The later columns use the rest of the line, so no other order would spare this fetch. */
	if (access->is_first_use && study_walks_columns(&instruction->accesses))
		access->is_sparse = false;
	if (step->loads && !access->is_prefetched && link_to(flow, waited_for))
		access->kind = MISS_CHAINED;
	instruction->accesses.misses[access->kind]++;
	flow->fills[line % FILL_SLOTS].line = line;
	flow->fills[line % FILL_SLOTS].position = flow->position;
	if (access->is_prefetched || !step->loads)
		return 0;
	flow->redirected_by = 0;
	return flow->position;
}

static void set_places(size_t *positions, uint64_t places, size_t position)
{
	for (; places; places &= places - 1)
		positions[__builtin_ctzll(places)] = position;
}

static void link_step(struct dataflow *flow, struct study_step *step, bool is_last_word)
{
	struct study_instruction *instruction = &flow->study->instructions[step->number];
	uint64_t address = study_address_at(flow->study, flow->position);
	size_t origin =
		link_places(flow, step, instruction->addresses, step->addresses,
			    STUDY_ADDRESS_LINKS, instruction->producers + STUDY_VALUE_LINKS);
	size_t line_origin = 0, store_origin = 0, value_origin;

	if (address)
		line_origin =
			link_line(flow, step, instruction, address / TRACE_LINE_BYTES, origin);
	if (step->loads)
		store_origin = link_store(flow, step, instruction, address);
	if (step->is_further) {
		step->values[0] = 1;
		value_origin = flow->origins[(flow->position - 1) % STUDY_HISTORY];
	} else {
		value_origin = link_places(flow, step, instruction->reads, step->values,
					   STUDY_VALUE_LINKS, instruction->producers);
	}
	origin = MAX(MAX(origin, value_origin), MAX(line_origin, store_origin));
	flow->origins[flow->position % STUDY_HISTORY] = origin;
	if (step->is_mispredicted)
		flow->redirected_by = MAX(flow->redirected_by, origin);
	if (step->stores)
		note_store(flow, address, instruction->size_bytes);
	if (is_last_word)
		set_places(flow->writers, instruction->writes, flow->position);
	if (!instruction->is_in_arm)
		set_places(flow->guards, instruction->writes, 0);
	set_places(flow->guards, instruction->arm_writes, flow->position);
}

void dataflow_link(struct study *study)
{
	struct dataflow *flow = memory_alloc(1, sizeof(*flow));

	flow->study = study;
	for (flow->position = study->start; flow->position < study->end; flow->position++)
		link_step(flow, study_step_at(study, flow->position),
			  !study_is_further(study, flow->position + 1));
	free(flow);
}
