/* The table `thread_timeline`: a row for each stretch in which a thread mostly did one thing. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/profile/columns.h"

/* With many threads, neighbouring spans are joined to stay within this. */
#define ROW_LIMIT 4096

enum state {
	STATE_RUNNING,
	STATE_KERNEL,
	STATE_SPINNING,
	STATE_WAITING,
	STATE_QUEUED,
	STATE_COUNT
};

static const char *const state_names[STATE_COUNT] = { "running", "kernel", "spinning", "waiting",
						      "queued" };

static const enum state states[PROFILE_KIND_COUNT] = {
	[PROFILE_SPIN] = STATE_SPINNING, [PROFILE_FAULTS] = STATE_KERNEL,
	[PROFILE_SYSTEM] = STATE_KERNEL, [PROFILE_WAIT] = STATE_WAITING,
	[PROFILE_QUEUED] = STATE_QUEUED,
};

static const struct column columns[] = {
	PROFILE_KEY_COLUMN("pid", TYPE_INT),
	PROFILE_KEY_COLUMN("thread", TYPE_INT),
	{ .name = "start", .role = COLUMN_KEY, .type = TYPE_REAL, .unit = UNIT_SECONDS },
	{ .name = "end", .role = COLUMN_LABEL, .type = TYPE_REAL, .unit = UNIT_SECONDS },
	{ .name = "name", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "state", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "function", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "busy_share",
	  .heading = "busy",
	  .role = COLUMN_LABEL,
	  .type = TYPE_REAL,
	  .unit = UNIT_SHARE,
	  .help = "Of the stretch, running or in the kernel" },
};

struct stretch {
	int first_span;
	int end_span;
	enum state state; /* STATE_COUNT if nothing is known */
	const char *function;
	double busy_seconds;
};

struct tabulation {
	struct table *table;
	struct profile_outline *outline;
	const struct profile_timeline *timeline;
	int step; /* spans that are taken as one */
};

/* Python's innermost function says more than the interpreter's. */
static const char *function_of(struct profile_outline *outline, const struct profile_leaf *leaf)
{
	for (const struct profile_path *path = leaf->path; path; path = path->caller)
		if (path->frame->kind == PROFILE_FRAME_PYTHON)
			return path->frame->name;
	return leaf->code->object ? profile_outline_names(outline, leaf->code)->items->text : NULL;
}

static struct stretch stretch_at(const struct tabulation *tabulation,
				 const struct profile_thread *thread, int first)
{
	struct stretch stretch = { first, first + tabulation->step, STATE_COUNT, NULL, 0 };
	const struct profile_span *leading = &thread->spans[first];
	double seconds[STATE_COUNT + 1] = { 0 };

	for (int i = first; i < stretch.end_span; i++) {
		for (int kind = 0; kind < PROFILE_KIND_COUNT; kind++)
			seconds[states[kind]] += thread->spans[i].thread_seconds[kind];
		if (thread->spans[i].lead_seconds > leading->lead_seconds)
			leading = &thread->spans[i];
	}
	for (int state = 0; state < STATE_COUNT; state++)
		if (seconds[state] > seconds[stretch.state])
			stretch.state = state;
	stretch.function = leading->leaf ? function_of(tabulation->outline, leading->leaf) : NULL;
	stretch.busy_seconds = seconds[STATE_RUNNING] + seconds[STATE_KERNEL];
	return stretch;
}

static void add_row(const struct tabulation *tabulation, const struct profile_thread *thread,
		    const struct stretch *stretch)
{
	const struct profile_timeline *timeline = tabulation->timeline;
	double start = stretch->first_span * timeline->span_seconds;
	double end = fmin(stretch->end_span * timeline->span_seconds,
			  timeline->end_seconds - timeline->start_seconds);
	struct row *row;

	if (stretch->state == STATE_COUNT || end <= start)
		return;
	row = table_add_row(tabulation->table);
	if (thread->pid) {
		row_set_int(row, "pid", thread->pid);
		row_set_int(row, "thread", thread->tid);
	}
	row_set_real(row, "start", start);
	row_set_real(row, "end", end);
	row_set_text(row, "name", *thread->name ? thread->name : NULL);
	row_set_text(row, "state", state_names[stretch->state]);
	row_set_text(row, "function", stretch->function);
	row_set_real(row, "busy_share", fmin(1, stretch->busy_seconds / (end - start)));
	row_set_source(row, SOURCE_SAMPLED);
}

static void add_thread(const struct tabulation *tabulation, const struct profile_thread *thread)
{
	struct stretch open = stretch_at(tabulation, thread, 0);

	for (int span = open.end_span; span < PROFILE_SPANS; span += tabulation->step) {
		struct stretch next = stretch_at(tabulation, thread, span);

		if (next.state == open.state && text_equal(next.function, open.function)) {
			open.end_span = next.end_span;
			open.busy_seconds += next.busy_seconds;
		} else {
			add_row(tabulation, thread, &open);
			open = next;
		}
	}
	add_row(tabulation, thread, &open);
}

void profile_tabulate_timeline(const struct profile *profile, struct profile_outline *outline,
			       struct document *document)
{
	struct tabulation tabulation = {
		.table =
			document_add_table(document, "thread_timeline", "What each thread did when",
					   columns, ARRAY_LENGTH(columns)),
		.outline = outline,
		.timeline = profile_timeline(profile),
		.step = 1,
	};

	while (tabulation.timeline->thread_count * PROFILE_SPANS / tabulation.step > ROW_LIMIT)
		tabulation.step *= 2;
	for (size_t i = 0; i < tabulation.timeline->thread_count; i++)
		add_thread(&tabulation, tabulation.timeline->threads[i]);
	tabulation.table->detail = true;
}
