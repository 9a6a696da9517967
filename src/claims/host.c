#include "claims/host.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/sysfs.h"
#include "platform/timing/fma_units.h"

static struct host_cores *find_kind(const struct host_claims *host, unsigned slowness)
{
	for (size_t i = 0; i < host->kind_count; i++)
		if (host->kinds[i].first->slowness == slowness)
			return &host->kinds[i];
	return NULL;
}

static int compare_kinds(const void *left, const void *right)
{
	return (int)((const struct host_cores *)left)->first->slowness -
	       (int)((const struct host_cores *)right)->first->slowness;
}

static void examine(struct host_cores *kind, bool settles_fma)
{
	topology_pin(kind->first->id);
	cpu_model_detect(&kind->model);
	kind->clocks = host_clocks_read(sysfs_root(), kind->first->id, kind->model.brand);
	if (settles_fma)
		fma_units_settle(&kind->model);
	host_clocks_measure(&kind->clocks);
}

/* Favoured cores of one design differ in their clock alone, and make no hybrid. */
static void merge_alike_kinds(struct host_claims *host)
{
	size_t kept = 0;

	for (size_t i = 0; i < host->kind_count; i++) {
		const struct cpu_model *model = &host->kinds[i].model;
		struct host_cores *previous = kept ? &host->kinds[kept - 1] : NULL;

		if (previous && previous->model.model == model->model &&
		    previous->model.core_type == model->core_type)
			previous->core_count += host->kinds[i].core_count;
		else
			host->kinds[kept++] = host->kinds[i];
	}
	host->kind_count = kept;
}

int host_load(struct host_claims *host, bool settles_fma, struct error *err)
{
	struct cpu_list allowed = { 0 };
	int rc;

	*host = (struct host_claims){ 0 };
	rc = topology_load(&host->topology, err);
	if (rc < 0)
		return rc;
	for (size_t i = 0; i < host->topology.cpu_count; i++) {
		const struct topology_cpu *cpu = &host->topology.cpus[i];
		struct host_cores *kind = find_kind(host, cpu->slowness);

		if (!kind) {
			kind = ARRAY_APPEND(host->kinds, host->kind_count);
			kind->first = cpu;
		}
		kind->core_count += cpu->sibling == 0;
		*ARRAY_APPEND(allowed.ids, allowed.count) = cpu->id;
	}
	if (host->kinds) {
		qsort(host->kinds, host->kind_count, sizeof(*host->kinds), compare_kinds);
		for (size_t i = 0; i < host->kind_count; i++)
			examine(&host->kinds[i], settles_fma);
		merge_alike_kinds(host);
	}
	cpu_list_bind(&allowed);
	free(allowed.ids);
	return 0;
}

void host_release(struct host_claims *host)
{
	topology_release(&host->topology);
	free(host->kinds);
	*host = (struct host_claims){ 0 };
}

char *host_kind_id(size_t kind)
{
	return kind ? text_format("cpu-%zu", kind + 1) : text_copy("cpu");
}
