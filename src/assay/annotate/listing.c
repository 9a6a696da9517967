#include "assay/annotate/listing.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "platform/x86/format.h"

/* Of the run's time in user code. The loops around such a loop are hot too. */
#define HOT_LOOP_SHARE 0.01

struct choice {
	const struct counts_piece *piece;
	double seconds;
};

struct lister {
	const struct annotate_run *run;
	struct annotate_listing listing;
	size_t room;
	struct map hot_loops;
	struct map by_offset;
	struct map homes; /* from a loop to the name of its source file */
};

static double sampled_seconds(const struct lister *lister, uint64_t start, uint64_t end)
{
	const struct profile_time time =
		profile_sites_within(lister->run->sites, lister->run->site_count,
				     lister->listing.function->object, start, end);

	return time.seconds[PROFILE_OWN] + time.seconds[PROFILE_SPIN];
}

static void find_hot_loops(struct lister *lister)
{
	const struct counts *counts = lister->run->counts;

	for (struct counts_loop *loop = counts->loops; loop < counts->loops + counts->loop_count;
	     loop++) {
		if (loop->function != lister->listing.function ||
		    loop->time.seconds < HOT_LOOP_SHARE * counts->time.seconds)
			continue;
		for (struct counts_loop *nest = loop; nest; nest = nest->outer)
			map_put(&lister->hot_loops, (uintptr_t)nest, nest);
	}
}

static bool is_hot(const struct lister *lister, const struct counts_loop *loop)
{
	return loop && map_get(&lister->hot_loops, (uintptr_t)loop);
}

static int by_heat(const void *left, const void *right)
{
	const struct choice *a = left;
	const struct choice *b = right;

	if (a->seconds != b->seconds)
		return a->seconds > b->seconds ? -1 : 1;
	if (a->piece->runs != b->piece->runs)
		return a->piece->runs > b->piece->runs ? -1 : 1;
	return a->piece < b->piece ? -1 : 1;
}

/* Every piece of the function, the hottest first. */
static struct choice *rank_pieces(const struct lister *lister, size_t *count)
{
	const struct counts *counts = lister->run->counts;
	struct choice *choices = NULL;

	*count = 0;
	for (const struct counts_piece *piece = counts->pieces;
	     piece < counts->pieces + counts->piece_count; piece++)
		if (piece->function == lister->listing.function && counts_piece_is_run(piece) &&
		    piece->object == piece->function->object && piece->runs)
			*ARRAY_APPEND(choices, *count) =
				(struct choice){ piece, sampled_seconds(lister, piece->offset,
									piece->end) };
	if (choices)
		qsort(choices, *count, sizeof(*choices), by_heat);
	return choices;
}

static const char *home_of(struct lister *lister, const struct counts_loop *loop)
{
	struct symbol_line line;

	if (loop && !map_get(&lister->homes, (uintptr_t)loop))
		map_put(&lister->homes, (uintptr_t)loop,
			(void *)(counts_loop_line(loop, &line) ? line.file : ""));
	return map_get(&lister->homes, (uintptr_t)loop);
}

/* Inlined accessors and library templates count towards the line of the loop that uses them. */
static struct symbol_line line_of(struct lister *lister, const struct annotate_instruction *item)
{
	struct symbol_scope scopes[SYMBOLS_SCOPE_LIMIT];
	size_t count = symbols_scopes(lister->listing.function->object, item->offset, scopes);
	const char *home = home_of(lister, item->loop);

	for (size_t i = count; home && i--;)
		if (text_equal(scopes[i].line.file, home))
			return scopes[i].line;
	for (size_t i = count; i--;)
		if (scopes[i].line.file && !text_starts_with(scopes[i].line.file, "/usr/"))
			return scopes[i].line;
	return scopes[0].line;
}

static void add_instruction(struct lister *lister, const struct counts_piece *piece,
			    uint64_t offset, const struct x86_instruction *decoded)
{
	struct annotate_listing *listing = &lister->listing;
	struct annotate_instruction *item = &listing->items[listing->count];
	bool is_branch = decoded->info.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE;

	if (listing->count == lister->room || map_get(&lister->by_offset, offset))
		return;
	listing->count++;
	map_put(&lister->by_offset, offset, item);
	item->offset = offset;
	item->size_bytes = decoded->info.length;
	item->seconds = sampled_seconds(lister, offset, offset + decoded->info.length);
	item->loop = (counts_find_piece(lister->run->counts, piece->object, offset) ?: piece)->loop;
	item->is_in_hot_loop = is_hot(lister, item->loop);
	item->line = line_of(lister, item);
	x86_format(decoded, is_branch ? offset : X86_NO_ADDRESS, item->text, sizeof(item->text));
}

typedef void instruction_visitor(struct lister *lister, const struct counts_piece *piece,
				 uint64_t offset, const struct x86_instruction *decoded);

static void walk_piece(struct lister *lister, const struct counts_piece *piece,
		       instruction_visitor *visit)
{
	size_t size_bytes = piece->end - piece->offset;
	uint8_t *code = memory_alloc(size_bytes + 1, 1);
	struct x86_instruction decoded;

	size_bytes = symbols_read_code(piece->object, piece->offset, code, size_bytes);
	for (size_t at = 0; at < size_bytes && x86_decode(code + at, size_bytes - at, &decoded);
	     at += decoded.info.length)
		visit(lister, piece, piece->offset + at, &decoded);
	free(code);
}

/* Pieces overlap, so one that is not shown may still add to the runs of another's instructions. */
static void add_runs(struct lister *lister, const struct counts_piece *piece, uint64_t offset,
		     const struct x86_instruction *decoded)
{
	struct annotate_instruction *item = map_get(&lister->by_offset, offset);

	(void)decoded;
	if (item)
		item->runs += piece->runs;
}

static int by_offset(const void *left, const void *right)
{
	uint64_t a = ((const struct annotate_instruction *)left)->offset;
	uint64_t b = ((const struct annotate_instruction *)right)->offset;

	return (a > b) - (a < b);
}

/* The function's time may be from a native run, and its samples are from the translated one. */
static void scale_times(struct lister *lister)
{
	struct annotate_listing *listing = &lister->listing;
	double sampled = 0;

	for (const struct profile_site *site = lister->run->sites;
	     site < lister->run->sites + lister->run->site_count; site++)
		if (site->object == listing->function->object &&
		    symbols_function(site->object, site->offset) == listing->function->symbol)
			sampled +=
				site->time.seconds[PROFILE_OWN] + site->time.seconds[PROFILE_SPIN];
	for (size_t i = 0; sampled > 0 && i < listing->count; i++)
		listing->items[i].seconds *= listing->function->time.seconds / sampled;
}

struct annotate_listing annotate_list(const struct annotate_run *run,
				      const struct counts_function *function, size_t room)
{
	struct lister lister = {
		.run = run,
		.listing = { function, memory_alloc(room + 1, sizeof(struct annotate_instruction)),
			     0 },
		.room = room
	};
	size_t count;
	struct choice *choices = rank_pieces(&lister, &count);

	find_hot_loops(&lister);
	for (size_t i = 0; i < count; i++)
		if (choices[i].seconds > 0 || is_hot(&lister, choices[i].piece->loop) ||
		    run->source == ANNOTATE_FUNCTIONS)
			walk_piece(&lister, choices[i].piece, add_instruction);
	for (size_t i = 0; i < count; i++)
		walk_piece(&lister, choices[i].piece, add_runs);
	scale_times(&lister);
	qsort(lister.listing.items, lister.listing.count, sizeof(*lister.listing.items), by_offset);
	map_clear(&lister.hot_loops, NULL);
	map_clear(&lister.by_offset, NULL);
	map_clear(&lister.homes, NULL);
	free(choices);
	return lister.listing;
}

struct row *annotate_add_row(struct table *table, const struct counts_function *function,
			     const struct counts_loop *loop)
{
	struct row *row = table_add_row(table);
	char *offset = loop ? text_format("%#" PRIx64, loop->offset) : NULL;

	row_set_text(row, "function", function->name);
	row_set_text(row, "object", function->object_name);
	row_set_text(row, "loop", offset);
	row_set_source(row, SOURCE_DERIVED);
	free(offset);
	return row;
}
