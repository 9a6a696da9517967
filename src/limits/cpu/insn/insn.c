#include "limits/cpu/insn/insn.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "limits/cpu/insn/listing.h"
#include "limits/cpu/insn/tabulate.h"
#include "platform/host/cpu_expression.h"

/* Only a disturbed core needs this long. A neighbour's bursts last seconds. */
#define SECONDS_FOR_FEW 10
#define SECONDS_FOR_MANY 25
#define MANY_FORMS 1000

static int choose_cpus(const struct topology *topology, const char *expression,
		       struct cpu_list *cpus, struct error *err)
{
	struct cpu_list wanted = { 0 };
	unsigned kind;
	int rc = 0;

	if (expression)
		rc = cpu_expression_parse(topology, expression, CPU_NUMBERS_ARE_IDS, &wanted, err);
	else
		wanted = topology_place(topology, topology->cpu_count);
	if (rc < 0)
		return rc;
	kind = topology_cpu(topology, wanted.ids[0])->slowness;
	for (size_t i = 0; rc == 0 && i < wanted.count; i++) {
		if (topology_cpu(topology, wanted.ids[i])->slowness == kind)
			*ARRAY_APPEND(cpus->ids, cpus->count) = wanted.ids[i];
		else if (expression)
			rc = error_set(
				err, EINVAL,
				"CPUs %u and %u are different kinds of core; choose one kind",
				wanted.ids[0], wanted.ids[i]);
	}
	free(wanted.ids);
	return rc;
}

/* The model is that of the chosen cores, which on a hybrid the others are not. */
static int find_cores(const char *expression, struct cpu_list *cpus, struct cpu_model *model,
		      struct error *err)
{
	struct topology topology;
	int rc = topology_load(&topology, err);

	if (rc < 0)
		return rc;
	rc = choose_cpus(&topology, expression, cpus, err);
	if (rc == 0) {
		struct cpu_list allowed = topology_place(&topology, topology.cpu_count);

		cpu_list_bind(cpus);
		cpu_model_detect(model);
		cpu_list_bind(&allowed);
		free(allowed.ids);
	}
	topology_release(&topology);
	return rc;
}

static int select_by_patterns(const struct insn_request *request,
			      const struct insn_catalogue *catalogue,
			      struct insn_selection *selection, struct document *document,
			      struct error *err)
{
	bool *chosen = memory_alloc(catalogue->count, sizeof(*chosen));
	int rc = 0;

	for (char *const *pattern = request->patterns; rc == 0 && *pattern; pattern++) {
		rc = select_mark(catalogue, *pattern, chosen, err);
		if (rc < 0 && request->may_match_nothing) {
			document_add_remark(document, FINDING_NOTE, "instruction-not-on-cpu",
					    "On the CPU, %s", err->message);
			rc = 0;
		}
	}
	*selection = select_marked(catalogue, chosen);
	free(chosen);
	return rc;
}

static int time_forms(const struct insn_request *request, const struct insn_selection *selection,
		      const struct cpu_list *cpus, const struct cpu_model *model,
		      struct document *document, struct error *err)
{
	double usual_seconds = selection->count < MANY_FORMS ? SECONDS_FOR_FEW : SECONDS_FOR_MANY;
	struct code_timing_plan plan = {
		.cpus = cpus,
		.uarch = model->uarch,
		.seconds = request->seconds > 0 ? request->seconds : usual_seconds,
	};
	char *core = *model->uarch.label ?
			     text_format("%s (%s)", model->brand, model->uarch.label) :
			     text_copy(model->brand);
	struct insn_loops loops;
	int rc = 0;

	loops_build(selection, &loops);
	if (request->list)
		tabulate_forms(selection, document);
	else if ((rc = loops_measure(&loops, plan, err)) == 0)
		tabulate_figures(&loops, core, document);
	if (rc == 0 && request->show_code)
		listing_add_loops(&loops, document);
	document_set_condition_text(document, "cpu", core);
	loops_release(&loops);
	free(core);
	return rc;
}

int insn_measure(const struct insn_request *request, struct document *document, struct error *err)
{
	struct insn_catalogue catalogue = { 0 };
	struct insn_selection selection = { 0 };
	struct cpu_list cpus = { 0 };
	struct cpu_model model;
	int rc = find_cores(request->cpus, &cpus, &model, err);

	if (rc == 0 && !cpu_model_has(&model, CPU_SSE2))
		rc = error_set(err, ENOTSUP,
			       "instruction tables need an x86-64 CPU; `insn -d gpu` works here");
	if (rc < 0)
		goto out;
	enumerate_forms(&model, &catalogue);
	if (request->patterns)
		rc = select_by_patterns(request, &catalogue, &selection, document, err);
	else
		selection = request->all ? select_all(&catalogue) : select_common(&catalogue);
	if (rc == 0 && selection.count)
		rc = time_forms(request, &selection, &cpus, &model, document, err);
out:
	free(selection.forms);
	enumerate_release(&catalogue);
	free(cpus.ids);
	return rc;
}
