#include "verdict/advice.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

/* From this share on, the ceiling is what holds the work back; tuned code gets to the second. */
#define HELD_SHARE 0.5
#define TUNED_SHARE 0.8

/* A smaller gain, as a factor, or a smaller part of the whole, is not worth a clause. */
#define NOTABLE_GAIN 1.3
#define NOTABLE_SHARE 0.15

/* Speeding up a smaller share of the instructions gains nothing. */
#define FEW_INSTRUCTIONS 0.05

#define MOST_CLAUSES 2

struct subject {
	const struct work *work;
	const struct work_placement *place;
	const struct roofs *roofs;
};

struct unit_text advice_percent(double share)
{
	struct unit_text result;

	if (share > 0 && share < 0.001)
		return (struct unit_text){ "under 0.1%" };
	snprintf(result.text, sizeof(result.text), "%.*f%%", share > 0 && share < 0.0095,
		 share * 100);
	return result;
}

static struct unit_text fraction_words(double share)
{
	static const struct {
		double share;
		struct unit_text words;
	} fractions[] = {
		{ 1 / 2.0, { "half" } },
		{ 1 / 3.0, { "a third" } },
		{ 1 / 4.0, { "a quarter" } },
		{ 1 / 5.0, { "a fifth" } },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(fractions); i++)
		if (fabs(share - fractions[i].share) < 0.015)
			return fractions[i].words;
	return advice_percent(share);
}

char *advice_arithmetic(const struct work *work, const struct work_placement *place)
{
	double fused_share = work->fused_flops / work->flops;
	const char *fusion = fused_share > 0.9 ? " FMA" : " part FMA";

	return text_format("%s %s%s", roof_precision_name(place->precision),
			   roof_width_words(place->width), fused_share < 0.1 ? "" : fusion);
}

static char *describe_ceiling(const struct subject *s)
{
	enum roof roof = s->place->nearest;
	char *arithmetic;
	double best;
	char *text;

	if (roof != ROOF_COMPUTE)
		return text_copy(
			unit_format(s->roofs->bytes_per_second[roof], UNIT_BYTES_PER_SECOND).text);
	arithmetic = advice_arithmetic(s->work, s->place);
	best = roofs_best_rate(s->roofs, s->place->precision);
	text = text_format("%s for %s code",
			   unit_format(s->place->compute_ceiling, UNIT_FLOPS_PER_SECOND).text,
			   arithmetic);
	if (best > s->place->compute_ceiling * 1.05)
		text_append(&text, " (the machine's best is %s)",
			    unit_format(best, UNIT_FLOPS_PER_SECOND).text);
	free(arithmetic);
	return text;
}

char *advice_bound(const struct work *work, const struct work_placement *place,
		   const struct roofs *roofs)
{
	const char *kind = place->nearest == ROOF_COMPUTE ? "" : " bandwidth";
	const char *name = roof_name(place->nearest);
	struct unit_text share = advice_percent(fmin(place->share, 1));
	char *ceiling;
	char *text;

	if (place->nearest == ROOF_NONE || (place->bound == ROOF_NONE && !(work->seconds > 0)))
		return text_copy("no limit of arithmetic or bandwidth stands out");
	ceiling = describe_ceiling(&(struct subject){ work, place, roofs });
	if (isnan(place->share))
		text = text_format("by its counts the limit is %s%s, %s", name, kind, ceiling);
	else if (place->is_lower_bound)
		text = text_format("its limit is %s%s, and it reaches at least %s of %s", name,
				   kind, share.text, ceiling);
	else if (place->bound == ROOF_NONE)
		text = text_format("far from every limit (%s of %s%s)", share.text, name, kind);
	else if (place->share < HELD_SHARE)
		text = text_format("its limit is %s%s, but it reaches only %s of %s", name, kind,
				   share.text, ceiling);
	else
		text = text_format("bound by %s%s, at %s of %s", name, kind, share.text, ceiling);
	free(ceiling);
	return text;
}

/* The share of what its own threads could reach. NAN without native time. */
static double share_per_thread(const struct subject *s)
{
	double idle_factor = fmax(s->roofs->threads / s->work->threads, 1);

	return s->place->is_lower_bound ? NAN : s->place->share * idle_factor;
}

static bool waits_on_memory(const struct subject *s)
{
	return s->place->bound > ROOF_L1 && s->place->bound <= ROOF_DRAM;
}

/* Width and FMA decide the cost of arithmetic, and width that of loads from L1 too. */
static bool works_in_core(const struct subject *s)
{
	return s->place->has_arithmetic && !waits_on_memory(s);
}

static char *unmeasured_format(const struct subject *s)
{
	if (!s->place->has_arithmetic || s->place->unceiled_share < NOTABLE_SHARE)
		return NULL;
	return text_format("%s of its FLOPs are in formats with no measured ceiling, such as fp16 "
			   "or bf16",
			   advice_percent(s->place->unceiled_share).text);
}

static char *spinning(const struct subject *s)
{
	if (!(s->work->spin_share >= NOTABLE_SHARE))
		return NULL;
	return text_format("%s of its CPU time is spin-waiting: balance the threads' work",
			   advice_percent(s->work->spin_share).text);
}

static char *idle_threads(const struct subject *s)
{
	if (s->roofs->threads == 1 || !(s->work->threads * NOTABLE_GAIN < s->roofs->threads) ||
	    s->place->share >= TUNED_SHARE)
		return NULL;
	return text_format("on average only %.1f of the %u threads work in it", s->work->threads,
			   s->roofs->threads);
}

static char *narrow_vectors(const struct subject *s)
{
	enum roof_precision precision = s->place->precision;
	enum cpu_width best = roofs_best_width(s->roofs, precision);
	const struct roof_rates *rates = s->roofs->rates[precision];

	if (!works_in_core(s) || s->place->unceiled_share > 0.5 ||
	    s->place->arithmetic_instructions < s->work->instructions * FEW_INSTRUCTIONS ||
	    rates[best].best < rates[s->place->width].best * NOTABLE_GAIN)
		return NULL;
	return text_format("%s code: this core does %u %s an instruction",
			   roof_width_words(s->place->width),
			   cpu_width_lanes(best, precision == ROOF_FP64 ? 8 : 4),
			   precision == ROOF_FP64 ? "doubles" : "floats");
}

static char *unfused(const struct subject *s)
{
	const struct roof_rates *rates = &s->roofs->rates[s->place->precision][s->place->width];

	if (s->place->nearest != ROOF_COMPUTE || share_per_thread(s) < HELD_SHARE ||
	    s->work->fused_flops > s->work->flops * 0.1 ||
	    rates->fused < s->place->compute_ceiling * NOTABLE_GAIN)
		return NULL;
	return text_format("it uses no FMA, which would allow %.1f times the rate",
			   rates->fused / s->place->compute_ceiling);
}

static char *stalled_arithmetic(const struct subject *s)
{
	double arithmetic_share = s->place->arithmetic_instructions / s->work->instructions;

	if (!works_in_core(s) || s->place->unceiled_share > 0.5 ||
	    !(share_per_thread(s) < HELD_SHARE))
		return NULL;
	if (arithmetic_share < 0.25)
		return text_format("only %s of its instructions are floating-point arithmetic",
				   advice_percent(arithmetic_share).text);
	return s->work->is_diluted ?
		       NULL :
		       text_copy("look for divisions, or operations that wait on one another");
}

static char *wasted_lines(const struct subject *s)
{
	double used = waits_on_memory(s) ?
			      s->work->bytes[ROOF_L1] / s->work->bytes[s->place->nearest] :
			      NAN;

	/* Plain stores move twice what they write, which write_allocate() explains. */
	if (!(used < 0.45))
		return NULL;
	return text_format(
		"it uses %s of the bytes that it moves: touch neighbouring data together",
		advice_percent(used).text);
}

static char *write_allocate(const struct subject *s)
{
	double share = s->work->write_allocate_bytes / s->work->bytes[ROOF_DRAM];

	if (s->place->bound != ROOF_DRAM || !(share >= NOTABLE_SHARE) ||
	    s->work->bytes[ROOF_L1] < s->work->bytes[ROOF_DRAM] * 0.45)
		return NULL;
	return text_format("%s of the traffic is write-allocate, which non-temporal stores avoid",
			   fraction_words(share).text);
}

/* A core keeps only so many loads in flight, so their width can limit its bandwidth. */
static char *narrow_streams(const struct subject *s)
{
	if (!s->place->has_arithmetic || !waits_on_memory(s) || s->work->is_diluted ||
	    !(share_per_thread(s) < HELD_SHARE) ||
	    s->place->width >= roofs_best_width(s->roofs, s->place->precision) ||
	    s->work->bytes[ROOF_L1] < s->work->bytes[s->place->nearest] * 0.45)
		return NULL;
	return text_format("%s code: wider vectors keep more bytes in flight",
			   roof_width_words(s->place->width));
}

static char *no_arithmetic(const struct subject *s)
{
	char *text;

	if (s->place->has_arithmetic || waits_on_memory(s))
		return NULL;
	text = text_format("%sno floating point", s->work->flops > 0 ? "almost " : "");
	if (s->work->seconds > 0 && s->work->instructions > 0)
		text_append(&text, ", %s instructions a second",
			    unit_format(s->work->instructions / s->work->seconds, UNIT_COUNT).text);
	return text;
}

/* When nothing more particular is known. */
static char *general_remedy(const struct subject *s)
{
	static const char *const at_limit[] = {
		[ROOF_L1] = "keeping more in registers would help",
		[ROOF_L2] = "blocking the data for L1 would help",
		[ROOF_L3] = "blocking the data for L2 would help",
		[ROOF_DRAM] = "only less traffic would help: fuse loops or block for the cache",
	};

	if (s->place->bound == ROOF_NONE || s->work->is_diluted)
		return NULL;
	if (s->place->nearest == ROOF_COMPUTE && share_per_thread(s) >= TUNED_SHARE)
		return text_format("only less arithmetic%s would help",
				   s->place->precision == ROOF_FP64 ? ", or fp32," : "");
	if (s->place->nearest == ROOF_COMPUTE)
		return share_per_thread(s) > 0 ?
			       text_copy("more independent operations, or fewer other instructions "
					 "among them, could close the gap") :
			       NULL;
	if (share_per_thread(s) < HELD_SHARE)
		return text_copy("look for accesses that wait on one another, branches, or other "
				 "work between them");
	return text_copy(at_limit[s->place->nearest]);
}

char *advice_remedy(const struct work *work, const struct work_placement *place,
		    const struct roofs *roofs)
{
	/* The most telling first. Each gives NULL where it doesn't apply. */
	static char *(*const rules[])(const struct subject *subject) = {
		unmeasured_format, spinning, idle_threads,	 wasted_lines,	 write_allocate,
		narrow_vectors,	   unfused,  stalled_arithmetic, narrow_streams, no_arithmetic,
	};
	const struct subject subject = { work, place, roofs };
	char *remedy = NULL;

	for (size_t i = 0, clauses = 0; i < ARRAY_LENGTH(rules) && clauses < MOST_CLAUSES; i++) {
		char *clause = rules[i](&subject);

		if (clause)
			text_append(&remedy, "%s%s", clauses++ ? "; " : "", clause);
		free(clause);
	}
	return remedy ? remedy : general_remedy(&subject);
}
