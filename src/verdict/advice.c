#include "verdict/advice.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "verdict/words.h"

/* A smaller part of the whole is not worth a clause. */
#define NOTABLE_SHARE 0.15

struct subject {
	const struct work *work;
	const struct work_placement *place;
	const struct roofs *roofs;
};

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
	struct unit_text share = words_percent(place->share);
	char *ceiling;
	char *text;

	if (work_is_mostly_idle(work))
		return text_copy("most of its time is in the kernel or waiting");
	if (place->nearest == ROOF_NONE || (place->bound == ROOF_NONE && !(work->seconds > 0)))
		return text_copy("no limit of arithmetic or bandwidth stands out");
	ceiling = describe_ceiling(&(struct subject){ work, place, roofs });
	if (isnan(place->share))
		text = text_format("by its counts the limit is %s%s, %s", name, kind, ceiling);
	else if (place->is_lower_bound)
		text = text_format("its limit is %s%s, and it reaches at least %s of %s", name,
				   kind, share.text, ceiling);
	else if (place->bound == ROOF_NONE)
		text = text_copy("no limit holds it");
	else if (place->share < WORK_HELD_SHARE)
		text = text_format("no limit holds it (%s of %s%s)", share.text, name, kind);
	else
		text = text_format("bound by %s%s, at %s of %s", name, kind, share.text, ceiling);
	free(ceiling);
	return text;
}

char *advice_remarks(const struct work *work, const struct work_placement *place,
		     const struct roofs *roofs)
{
	char *clauses = NULL;

	if (!place->has_arithmetic)
		words_append_clause(&clauses, text_format("%sno floating point",
							  work->flops > 0 ? "almost " : ""));
	else if (place->unceiled_share >= NOTABLE_SHARE)
		words_append_clause(&clauses,
				    text_format("%s of its FLOPs are in formats with no "
						"measured limit, such as fp16 or bf16",
						words_percent(place->unceiled_share).text));
	if (work->threads < roofs->threads * (1 - NOTABLE_SHARE))
		words_append_clause(&clauses,
				    text_format("on average only %.1f of the %u threads work in it",
						work->threads, roofs->threads));
	return clauses;
}

void advice_warn_of_devices(const struct counts *counts, struct document *document)
{
	const char *runtimes = counts->device_runtimes;

	if (runtimes)
		document_add_remark(
			document, FINDING_WARNING, "device-work-not-counted",
			"The program loaded %s. Work that it ran on a GPU or another "
			"device is not counted: these figures are the CPU's part alone.%s",
			runtimes,
			strstr(runtimes, "CUDA") ? " -d gpu watches CUDA's kernels." : "");
}
