#include "assay/claims.h"

#include <math.h>
#include <stdlib.h>

#include "base/progress.h"
#include "base/text.h"
#include "claims/dump/dump.h"
#include "claims/overview.h"
#include "claims/peak/peak.h"
#include "claims/record.h"

static int load_dump(const char *path, struct claims *claims, struct document *document,
		     struct error *err)
{
	struct claimant *device;
	int rc = dump_load(path, &claims->inventory, &claims->saved, err);

	if (rc < 0)
		return rc;
	document_set_condition_text(document, "dump", path);
	document_set_condition_text(document, "dump_format", claims->inventory.dump_format);
	dump_report_losses(&claims->inventory, document);
	/* Intel's model names are the only evidence of a CPU's clock that a dump carries. */
	INVENTORY_FOREACH (device, &claims->inventory) {
		double hertz = host_clock_in_brand(claimant_name(device));

		if (!claims->saved && claimant_device_kind(device) == OPENCL_CPU && !isnan(hertz))
			host_clock_try_nominal(hertz, "the device's name", device);
	}
	return 0;
}

static int load_machine(const struct claims_source *source, unsigned flags, struct claims *claims,
			struct error *err)
{
	struct claimant *device;
	int rc = host_load(&claims->host, flags & CLAIMS_SETTLE_FMA, err);

	if (rc < 0 || flags & CLAIMS_WITHOUT_OPENCL)
		return rc;
	progress_step(0, 0, "asking the OpenCL drivers");
	rc = ask_drivers(&source->ask, &claims->inventory, err);
	progress_clear();
	/* A driver may give the clock of a hybrid's slowest cores. */
	INVENTORY_FOREACH (device, &claims->inventory)
		if (claimant_device_kind(device) == OPENCL_CPU)
			host_clocks_try(&claims->host.kinds[claims->host.kind_count - 1].clocks,
					device);
	return rc;
}

int claims_load(const struct claims_source *source, const struct device_choice *choice,
		unsigned flags, struct document *document, struct claims *claims, struct error *err)
{
	int rc;

	*claims = (struct claims){ 0 };
	if (source->path)
		rc = load_dump(source->path, claims, document, err);
	else
		rc = load_machine(source, flags, claims, err);
	if (rc < 0 || (claims->saved && choice->kind == DEVICE_CPU))
		return rc;
	return inventory_check_choice(&claims->inventory, choice, err);
}

void claims_release(struct claims *claims)
{
	inventory_release(&claims->inventory);
	host_release(&claims->host);
	document_free(claims->saved);
}

static void append_count(char **text, const char *before, size_t count, const char *noun)
{
	if (count)
		text_append(text, "%s%zu %s%s", before, count, noun, count == 1 ? "" : "s");
	else
		text_append(text, "%sno %ss", before, noun);
}

void claims_summarise(const struct claims *claims, const struct device_choice *choice,
		      const struct rules_tally *tally, struct document *document)
{
	const struct claimant *claimant;
	size_t device_count = 0;
	char *text = NULL;

	INVENTORY_FOREACH (claimant, &claims->inventory)
		device_count += claimant->kind == PROPERTY_OWNER_DEVICE &&
				inventory_is_chosen(choice, claimant);
	append_count(&text, "The claims of ", device_count, "OpenCL device");
	append_count(&text, " have ", tally->findings[FINDING_VIOLATION], "violation");
	append_count(&text, ", ", tally->findings[FINDING_WARNING], "warning");
	append_count(&text, " and ", tally->findings[FINDING_NOTE], "note");
	document_add_summary(document, "%s.", text);
	free(text);
}

int claims_gather(const struct device_choice *choice, struct document *document, struct error *err)
{
	unsigned flags =
		CLAIMS_SETTLE_FMA | (choice->kind == DEVICE_CPU ? CLAIMS_WITHOUT_OPENCL : 0);
	struct claims claims = { 0 };
	const struct claimant *device;
	int rc = load_machine(&(struct claims_source){ 0 }, flags, &claims, err);

	if (rc >= 0 && device_choice_has_cpu(choice)) {
		host_describe(&claims.host, document);
		peak_add_cpus(&claims.host, 0, document);
	}
	INVENTORY_FOREACH (device, &claims.inventory) {
		struct peak_gpu gpu = peak_gpu_of(device);

		if (claimant_device_kind(device) == OPENCL_GPU &&
		    inventory_is_chosen(choice, device))
			peak_add_gpu(&gpu, document);
	}
	ask_report_problems(&claims.inventory, FINDING_WARNING, document);
	if (claims.inventory.platform_count) {
		struct rules_tally tally;

		overview_describe(&claims.inventory, choice, document);
		record_inventory(&claims.inventory, choice, document);
		tally = rules_judge(&claims.inventory, choice, false, document);
		claims_summarise(&claims, choice, &tally, document);
	}
	claims_release(&claims);
	return rc;
}
