#include "cli/check/counters.h"

#include "assay/count.h"
#include "assay/model_audit.h"
#include "cli/stat/engine.h"
#include "usage/pmu/audit.h"

static int run_model(const struct process_spec *program, struct document *document,
		     struct error *err)
{
	const struct count_request request = {
		.program = *program,
		.translate = { .model = TRANSLATE_MODEL_MEMORY, .markers = true },
	};
	struct process_end end;
	int rc = translate_check(program->path, err);

	return rc < 0 ? rc : count_program(&request, document, &end, err);
}

int check_counters(struct invocation *call, const struct pmu_machine_choice *choice,
		   struct error *err)
{
	struct pmu_machine machine;
	int rc = pmu_machine_open(&machine, choice, true, err);

	if (rc < 0)
		return rc;
	document_set_title(call->document, "Counters of %s against known work", machine.cpu.name);
	document_set_condition_text(call->document, "event_tables", machine.cpu.id);
	rc = pmu_audit(&machine, HAS_TRANSLATOR ? run_model : NULL, call->document, err);
	if (rc > 0)
		call->status = STATUS_FOUND;
	if (rc >= 0 && HAS_TRANSLATOR)
		rc = model_audit(&machine, call->document, err);
	pmu_machine_close(&machine);
	return rc < 0 ? rc : 0;
}
