#include "assay/limits.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "limits/cpu/ceilings_cache.h"
#include "result/json.h"
#include "verdict/roofs.h"

static char *describe_age(double seconds)
{
	if (seconds < 120)
		return text_format("%.0f s", seconds);
	if (seconds < 2 * 3600)
		return text_format("%.0f minutes", seconds / 60);
	if (seconds < 2 * 86400)
		return text_format("%.0f hours", seconds / 3600);
	return text_format("%.0f days", seconds / 86400);
}

static double recorded_age(const struct document *document)
{
	return json_number_value(document_condition(document, "limits_age_seconds"));
}

static void state_age(const struct document *earlier, size_t threads, const char *sequel,
		      struct document *limits)
{
	double seconds =
		fmax(difftime(time(NULL), document_started(earlier)), 0) + recorded_age(earlier);
	char *age = describe_age(seconds);

	document_set_condition_real(limits, "limits_age_seconds",
				    fmax(seconds, recorded_age(limits)));
	document_add_remark(limits, FINDING_NOTE, "limits-age",
			    "The limits for %zu thread%s were measured %s ago%s.", threads,
			    threads == 1 ? "" : "s", age, sequel);
	free(age);
}

int limits_load_saved(const char *path, const struct document *ours, struct limits_source *source,
		      struct error *err)
{
	int rc = document_load(path, &source->saved, err);
	const struct document *saved = source->saved;

	if (rc == 0 && (!document_table(saved, "flops") || !document_table(saved, "bandwidth")))
		rc = error_set(err, EINVAL,
			       "'%s' holds no limits; save some with 'hwassay report -o FILE.json'",
			       path);
	else if (rc == 0 && document_condition(saved, "cpu") &&
		 !json_equal(document_condition(saved, "cpu"), document_condition(ours, "cpu")))
		rc = error_set(err, EINVAL, "'%s' holds the limits of another kind of CPU", path);
	return rc;
}

static void take_saved(const struct document *saved, size_t threads, struct document *limits)
{
	static const char *const ids[] = { "flops", "bandwidth" };
	bool disturbed = false;

	for (size_t i = 0; i < ARRAY_LENGTH(ids); i++) {
		const struct table *from = document_table(saved, ids[i]);
		struct table *to = document_add_table(limits, from->id, from->title, from->columns,
						      from->column_count);

		for (size_t j = 0; j < from->row_count; j++)
			if (roofs_row_applies(from->rows[j], threads))
				disturbed |=
					row_bool(table_copy_row(to, from->rows[j]), "disturbed");
	}
	if (disturbed)
		document_add_remark(limits, FINDING_WARNING, "disturbed",
				    "Other work disturbed some of the saved limits, so they may be "
				    "too low.");
	state_age(saved, threads, ", and come from --limits-from", limits);
}

static int take_measured(const struct topology *topology, size_t threads, bool fresh,
			 struct document *limits, struct error *err)
{
	struct cpu_list cpus = topology_place(topology, threads);
	const struct ceilings_request request = { topology, &cpus, fresh, ceilings_measure };
	struct document *measured;
	int rc = ceilings_cache_get(&request, &measured, err);

	if (rc == 0) {
		json_object_del(json_object_get(measured->run, "conditions"), "limits_key");
		document_absorb(limits, measured);
		document_set_condition_real(limits, "limits_age_seconds", recorded_age(limits));
		if (json_is_true(document_condition(measured, "limits_cached")))
			state_age(measured, threads, "; --fresh measures them again", limits);
		document_free(measured);
	}
	free(cpus.ids);
	return rc;
}

int limits_add(const struct topology *topology, size_t threads, const struct limits_source *source,
	       struct document *limits, struct error *err)
{
	struct roofs roofs;

	if (source->saved && roofs_read(&roofs, source->saved, threads)) {
		take_saved(source->saved, threads, limits);
		return 0;
	}
	if (source->saved)
		document_add_remark(
			limits, FINDING_NOTE, "limits-not-in-file",
			"--limits-from has no limits for %zu threads, so it is not used.", threads);
	return take_measured(topology, threads, source->fresh, limits, err);
}
