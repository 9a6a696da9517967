#include "verdict/diff/reasons.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/profile/profile.h"

#define MOST_REASONS 3

/* A cause is named if it accounts for this much of a change in time that is itself this large. */
#define CAUSE_SHARE_OF_CHANGE 0.4
#define NOTABLE_TIME_FACTOR 1.15

/* A cause that has shrunk to this is gone. */
#define GONE_SHARE 0.1

/* From here, a change reads better as a factor than as a percentage; and from the second, the
 * smaller is next to nothing. */
#define LARGE_FACTOR 2
#define HUGE_FACTOR 1000

/* Traffic below this share of what the code loads can't be why. */
#define NOTABLE_TRAFFIC_SHARE 0.05

struct measure {
	enum diff_count count;
	const char *noun; /* NULL: by the kind of the part */
	const char *less;
	double least_factor; /* modelled figures vary more between runs than counted ones */
};

static const struct measure measures[] = {
	{ DIFF_FAULTS, "page faults", "fewer", 1.2 },
	{ DIFF_FLOPS, "FLOPs", "fewer", 1.02 },
	{ DIFF_DRAM_BYTES, "DRAM traffic", "less", 1.3 },
	{ DIFF_L2_BYTES, "L2 traffic", "less", 1.3 },
	{ DIFF_SHARED_PASSES, "shared-memory passes", "fewer", 1.02 },
	{ DIFF_INSTRUCTIONS, "instructions", "fewer", 1.02 },
	{ DIFF_PASSES, NULL, "fewer", 1.02 },
	{ DIFF_LOAD_BYTES, "data loaded", "less", 1.02 },
};

struct reasons {
	const struct diff_part *before;
	const struct diff_part *after;
	char *text;
	size_t count;
};

/* Takes over `words`. */
static void add(struct reasons *reasons, char *words)
{
	if (reasons->count < MOST_REASONS)
		text_append(&reasons->text, "%s%s", reasons->count++ ? ", " : "", words);
	free(words);
}

static double cause_seconds(const struct diff_part *part, const char *cause)
{
	return json_number_value(json_object_get(part->causes, cause));
}

/* The cause that `slower` has most more of than `faster`, or NULL. */
static const char *leading_cause(const struct diff_part *slower, const struct diff_part *faster)
{
	double most = CAUSE_SHARE_OF_CHANGE * (slower->seconds - faster->seconds);
	const char *leading = NULL;
	const char *cause;
	json_t *seconds;

	json_object_foreach (slower->causes, cause, seconds) {
		double more = json_number_value(seconds) - cause_seconds(faster, cause);

		/* The first says nothing, and the second no more than the instructions do. */
		if (more > most && !text_matches_any("unexplained throughput", cause, 0)) {
			most = more;
			leading = cause;
		}
	}
	return leading;
}

static void add_cause(struct reasons *reasons)
{
	bool is_faster = reasons->after->seconds < reasons->before->seconds;
	const struct diff_part *slower = is_faster ? reasons->before : reasons->after;
	const struct diff_part *faster = is_faster ? reasons->after : reasons->before;
	const char *cause = leading_cause(slower, faster);
	/* Some of a kernel's are named for what it fails to use, as "tensor-cores" is. */
	const char *kind = slower->kind == DIFF_PART_KERNEL ? "the cause " : "";

	if (!cause || slower->seconds < NOTABLE_TIME_FACTOR * faster->seconds ||
	    (slower->kind != DIFF_PART_KERNEL && slower->seconds < PROFILE_LEAST_SECONDS))
		return;
	/* Code that has become too small to have causes listed has lost most of each. */
	if (cause_seconds(faster, cause) <= GONE_SHARE * cause_seconds(slower, cause))
		add(reasons, text_format(is_faster ? "%s%s gone" : "%s%s is new", kind, cause));
	else
		add(reasons, text_format("%s %s%s%s", is_faster ? "less" : "more",
					 *kind ? "of " : "", kind, cause));
}

static void add_width(struct reasons *reasons)
{
	double before = reasons->before->width_bits;
	double after = reasons->after->width_bits;

	if (isnan(before) || isnan(after) || before == after)
		return;
	if (before == 0)
		add(reasons, text_format("vectorised (%.0f bits)", after));
	else if (after == 0)
		add(reasons, text_copy("no longer vectorised"));
	else
		add(reasons, text_format("%s vectors (%.0f to %.0f bits)",
					 after > before ? "wider" : "narrower", before, after));
}

static bool is_idle_traffic(const struct reasons *reasons, enum diff_count count)
{
	const double *before = reasons->before->counts;
	const double *after = reasons->after->counts;

	return (count == DIFF_L2_BYTES || count == DIFF_DRAM_BYTES) &&
	       fmax(before[count], after[count]) <
		       NOTABLE_TRAFFIC_SHARE *
			       fmax(before[DIFF_LOAD_BYTES], after[DIFF_LOAD_BYTES]);
}

static char *describe(double before, double after, const char *less, const char *noun)
{
	const char *direction = after < before ? less : "more";
	double factor = fmax(before, after) / fmin(before, after);

	if (factor > HUGE_FACTOR)
		return text_format(
			after < before ? "next to no %s" : "%s where there was next to none", noun);
	if (factor >= LARGE_FACTOR)
		return text_format("%.*f times %s %s", factor < 10, factor, direction, noun);
	return text_format("%.0f%% %s %s", 100 * fabs(after / before - 1), direction, noun);
}

/* With `as_time`, the measures that moved as the time did; without it, those that went against. */
static void add_measures(struct reasons *reasons, bool as_time)
{
	static const char *const passes[] = { [DIFF_PART_FUNCTION] = "calls",
					      [DIFF_PART_LOOP] = "iterations",
					      [DIFF_PART_KERNEL] = "launches" };
	double slowdown = reasons->after->seconds - reasons->before->seconds;

	for (const struct measure *m = measures; m < measures + ARRAY_LENGTH(measures); m++) {
		double before = reasons->before->counts[m->count];
		double after = reasons->after->counts[m->count];
		bool is_restated = m->count >= DIFF_PASSES && m->count <= DIFF_LOAD_BYTES &&
				   reasons->after->kind == DIFF_PART_LOOP && reasons->count;

		if (!(fmax(before, after) > m->least_factor * fmin(before, after)) || before < 0 ||
		    after < 0 || is_restated || is_idle_traffic(reasons, m->count) ||
		    (slowdown * (after - before) >= 0) != as_time)
			continue;
		add(reasons,
		    describe(before, after, m->less, m->noun ?: passes[reasons->after->kind]));
	}
}

static char *describe_unexplained(struct reasons *reasons)
{
	char *text;

	add_measures(reasons, false);
	if (!reasons->text)
		return isnan(reasons->after->counts[DIFF_INSTRUCTIONS]) &&
				       isnan(reasons->after->counts[DIFF_FLOPS]) ?
			       NULL :
			       text_copy("the same work");
	text = text_format("despite %s", reasons->text);
	free(reasons->text);
	return text;
}

char *diff_reasons(const struct diff_part *before, const struct diff_part *after)
{
	struct reasons reasons = { before, after, NULL, 0 };

	if (!before || !after)
		return text_copy(before ? "only before" : "only after");
	add_cause(&reasons);
	add_width(&reasons);
	if (before->bound && after->bound && !text_equal(before->bound, after->bound))
		add(&reasons,
		    text_format("bound by %s, no longer %s", after->bound, before->bound));
	add_measures(&reasons, true);
	return reasons.text ?: describe_unexplained(&reasons);
}
