#include "assay/causes/window.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

#define MOST_STEPS 8192 /* few enough branches for any predictor to learn */
#define FEWEST_STEPS 1000
#define MOST_PAGES 56  /* fewer than any first TLB holds */
#define RARE_ONE_IN 32 /* steps; so few misses to L2 hide behind the rest */
#define LEARNING_RUNS 12
#define RUNS 8
#define BATCHES 4

/* What is left for a window of L1 and of the first TLB. */
struct room {
	size_t set_count;
	unsigned way_count;
	unsigned *used_ways;
	struct map lines, pages; /* those that have a place */
};

static bool take_place(struct room *room, uint64_t address)
{
	uint64_t line = address / TRACE_LINE_BYTES, page = address / TRACE_PAGE_BYTES;
	unsigned *used = &room->used_ways[line % room->set_count];

	if (!line || map_get(&room->lines, line))
		return true;
	if (*used == room->way_count ||
	    (room->pages.count == MOST_PAGES && !map_get(&room->pages, page)))
		return false;
	++*used;
	map_put(&room->lines, line, room);
	map_put(&room->pages, page, room);
	return true;
}

/* A quarter of L1 is left to the replay itself, and to the other hyperthread. */
static size_t find_end(const struct study *study, const struct study_segment *segment,
		       size_t most_misses)
{
	const struct topology_cache *l1 = &study->machine->l1;
	struct room room = { .set_count = MAX(1, l1->size_bytes / TRACE_LINE_BYTES / l1->ways),
			     .way_count = l1->ways - l1->ways / 4 };
	size_t end = MIN(segment->end, segment->start + MOST_STEPS), misses = 0;

	room.used_ways = memory_alloc(room.set_count, sizeof(*room.used_ways));
	for (size_t i = segment->start; i < end; i++)
		if (!take_place(&room, study_address_at(study, i)) && ++misses > most_misses)
			end = i;
	map_clear(&room.lines, NULL);
	map_clear(&room.pages, NULL);
	free(room.used_ways);
	return study_whole(study, end);
}

/* A long iteration over dozens of arrays never quite fits, and would otherwise have none. */
void window_plan(struct study *study)
{
	for (size_t i = 0; study->warm_up.position && i < study->segment_count; i++) {
		struct study_segment *segment = &study->segments[i];
		size_t end = find_end(study, segment, 0);

		if (end < segment->start + FEWEST_STEPS)
			end = find_end(study, segment, FEWEST_STEPS / RARE_ONE_IN);
		if (end >= segment->start + FEWEST_STEPS)
			segment->window = stops_plan(study, segment->start, end);
	}
}

/* A window is undone by putting back its registers and the lines that it stores to. */
struct checkpoint {
	struct trace_registers registers;
	struct trace_line *lines;
	size_t count;
};

static void keep_line(const struct player *player, struct checkpoint *checkpoint, struct map *kept,
		      uint64_t address)
{
	uint64_t line = stage_address(&player->stage, address & -TRACE_LINE_BYTES);
	struct trace_line *copy;

	if (map_get(kept, line))
		return;
	map_put(kept, line, kept);
	copy = ARRAY_APPEND(checkpoint->lines, checkpoint->count);
	copy->address = line;
	memcpy(copy->bytes, (const void *)line, TRACE_LINE_BYTES);
}

static void save(const struct player *player, const struct study_segment *segment,
		 struct checkpoint *checkpoint)
{
	const struct study *study = player->study;
	struct map kept = { 0 };

	*checkpoint = (struct checkpoint){ .registers = player->registers };
	for (size_t i = segment->start; i < segment->window.position; i++) {
		const struct study_step *step = study_step_at(study, i);
		const struct study_instruction *instruction = &study->instructions[step->number];

		if (!step->stores)
			continue;
		keep_line(player, checkpoint, &kept, study_address_at(study, i));
		keep_line(player, checkpoint, &kept,
			  study_address_at(study, i) + instruction->size_bytes - 1);
	}
	map_clear(&kept, NULL);
}

static void restore(struct player *player, const struct checkpoint *checkpoint)
{
	player->registers = checkpoint->registers;
	for (size_t i = 0; i < checkpoint->count; i++)
		memcpy((void *)checkpoint->lines[i].address, checkpoint->lines[i].bytes,
		       TRACE_LINE_BYTES);
}

static double mean_ticks(struct player *player, struct player_halt *halt,
			 const struct checkpoint *checkpoint, int runs)
{
	double ticks = 0;

	for (int i = 0; i < runs; i++) {
		ticks += player_run_to(player, halt) / runs;
		restore(player, checkpoint);
	}
	return ticks;
}

/* The branch of the stop is mispredicted in every run. */
double window_time(struct player *player, size_t segment)
{
	const struct machine *machine = player->study->machine;
	struct player_halt *halt = &player->windows[segment];
	struct checkpoint checkpoint;
	double ticks = INFINITY;

	save(player, &player->study->segments[segment], &checkpoint);
	mean_ticks(player, halt, &checkpoint, LEARNING_RUNS);
	for (int batch = 0; batch < BATCHES; batch++) {
		machine_await_quiet(machine);
		fma_units_hold(&player->hold, player->study->width);
		ticks = fmin(ticks, mean_ticks(player, halt, &checkpoint, RUNS));
	}
	free(checkpoint.lines);
	return fmax(0, ticks * player_cycles_a_tick(player) - machine->misprediction_cycles);
}
