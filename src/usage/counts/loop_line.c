/* The source line at which a loop begins.
 *
 * Compilers mostly give its test the line of the `for` or `while`. But the test may lie in an
 * inlined iterator, and an OpenMP loop's has the last line of the body. So the body is asked too.
 */
#include "usage/counts/counts.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

#define PROBES 48

/* An inlined function is the one with the loop if it holds this much of the body. */
#define HOLDING_SHARE 0.6

/* A test with more of the body's lines before it is not at the loop's start. */
#define LARGEST_EARLIER_SHARE 0.25

struct probe {
	struct symbol_scope scopes[SYMBOLS_SCOPE_LIMIT];
	size_t count;
};

static bool is_in_scope(const struct probe *probe, const struct probe *test, size_t level)
{
	if (probe->count <= level)
		return false;
	for (size_t i = 0; i < level; i++)
		if (probe->scopes[i].line.line != test->scopes[i].line.line)
			return false;
	return text_equal(probe->scopes[level].line.file, test->scopes[level].line.file);
}

/* False if too little of the body lies at that level of the test's scopes. */
static bool line_at_level(const struct probe *probes, const struct probe *test, size_t level,
			  struct symbol_line *line)
{
	int lowest = test->scopes[level].line.line;
	size_t earlier = 0;
	size_t inside = 0;

	*line = test->scopes[level].line;
	for (const struct probe *probe = probes; probe < probes + PROBES; probe++) {
		if (!is_in_scope(probe, test, level))
			continue;
		inside++;
		earlier += probe->scopes[level].line.line < line->line;
		if (probe->scopes[level].line.line < lowest)
			lowest = probe->scopes[level].line.line;
	}
	if ((double)earlier > LARGEST_EARLIER_SHARE * (double)inside)
		line->line = lowest;
	return (double)inside >= HOLDING_SHARE * PROBES;
}

bool counts_loop_line(const struct counts_loop *loop, struct symbol_line *line)
{
	uint64_t last = loop->test_offset > loop->offset ? loop->test_offset : loop->end - 1;
	struct probe *probes;
	struct probe test;

	if (!symbols_line(loop->object, loop->test_offset, line))
		return false;
	test.count = symbols_scopes(loop->object, loop->test_offset, test.scopes);
	probes = memory_alloc(PROBES, sizeof(*probes));
	for (size_t i = 0; i < PROBES; i++)
		probes[i].count = symbols_scopes(loop->object,
						 loop->offset + (last - loop->offset) * i / PROBES,
						 probes[i].scopes);
	for (size_t level = test.count; level-- && !line_at_level(probes, &test, level, line);)
		continue;
	free(probes);
	return line->file;
}
