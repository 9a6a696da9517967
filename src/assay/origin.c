/* Compares what a result says about its machine with this machine's own claims. */
#include "assay/origin.h"

#include <math.h>
#include <stdlib.h>

#include "assay/claims.h"
#include "base/memory.h"
#include "base/text.h"
#include "platform/host/cpu_model.h"

/* What the kernel keeps for itself moves the size of memory a little. */
#define SAME_SIZE_TOLERANCE 0.05

/* A cell of the CPU's row whose `key` is `name`; or a condition, where there is no table. */
struct trait {
	const char *table;
	const char *key;
	const char *name;
	const char *column;
	enum origin_kind if_different;
	bool is_rough;
};

/* The gravest first. */
static const struct trait traits[] = {
	{ .name = "cpu", .if_different = ORIGIN_OTHER_CPU },
	{ .name = "cpu_model", .if_different = ORIGIN_OTHER_CPU },
	{ "properties", "name", "vendor", "value", ORIGIN_OTHER_CPU, false },
	{ "properties", "name", "family", "value", ORIGIN_OTHER_CPU, false },
	{ "properties", "name", "model", "value", ORIGIN_OTHER_CPU, false },
	{ "properties", "name", "microarchitecture", "value", ORIGIN_OTHER_CPU, false },
	{ "cpu_caches", "level", "L1", "size_bytes", ORIGIN_OTHER_CPU, false },
	{ "cpu_caches", "level", "L2", "size_bytes", ORIGIN_OTHER_CPU, false },
	{ "cpu_caches", "level", "L3", "size_bytes", ORIGIN_DOUBTFUL, false },
	{ "properties", "name", "instruction_sets", "value", ORIGIN_DOUBTFUL, false },
	{ "properties", "name", "machine_threads", "value", ORIGIN_DOUBTFUL, false },
	{ "properties", "name", "memory_bytes", "value", ORIGIN_DOUBTFUL, true },
};

void origin_record(struct document *document)
{
	struct cpu_model model;
	char *identity;

	cpu_model_detect(&model);
	identity = text_format("%s %u/%u", model.vendor, model.family, model.model);
	document_set_condition_text(document, "cpu", model.brand);
	document_set_condition_text(document, "cpu_model", identity);
	free(identity);
}

const char *origin_host(const struct document *saved)
{
	return json_string_value(document_condition(saved, "limits_host") ?:
					 json_object_get(saved->run, "host"));
}

/* NULL if the document doesn't have it. */
static const json_t *find_trait(const struct document *document, const struct trait *trait)
{
	struct row_list rows;

	if (!trait->table)
		return document_condition(document, trait->name);
	rows = table_rows_with(document_table(document, trait->table), trait->key, trait->name);
	for (size_t i = 0; i < rows.count; i++)
		if (text_equal(row_text(rows.rows[i], "device"), "cpu") &&
		    row_has(rows.rows[i], trait->column))
			return json_object_get(rows.rows[i]->cells, trait->column);
	return NULL;
}

static bool agree(const struct trait *trait, const json_t *its, const json_t *ours)
{
	if (!json_is_number(its) || !json_is_number(ours))
		return json_equal(its, ours);
	return fabs(json_number_value(its) - json_number_value(ours)) <=
	       trait->is_rough * SAME_SIZE_TOLERANCE * json_number_value(ours);
}

static struct origin describe_difference(const struct trait *trait, const json_t *its,
					 const json_t *ours)
{
	struct origin origin = { .kind = trait->if_different };
	char *its_text = json_dumps(its, JSON_ENCODE_ANY);
	char *our_text = json_dumps(ours, JSON_ENCODE_ANY);

	snprintf(origin.words, sizeof(origin.words), "%s (%s %.64s, and here %.64s)",
		 origin.kind == ORIGIN_OTHER_CPU ? "another kind of CPU" : "a different machine",
		 trait->name, its_text, our_text);
	free(our_text);
	free(its_text);
	return origin;
}

static struct origin compare(const struct document *saved, const struct document *here)
{
	const char *host = origin_host(saved);
	struct origin origin = { .kind = ORIGIN_TWIN };

	for (const struct trait *trait = traits; trait < traits + ARRAY_LENGTH(traits); trait++) {
		const json_t *its = find_trait(saved, trait);
		const json_t *ours = find_trait(here, trait);

		if (its && ours && !agree(trait, its, ours))
			return describe_difference(trait, its, ours);
		if (!its && ours && trait->table)
			origin.kind = ORIGIN_DOUBTFUL;
	}
	if (text_equal(host, origin_host(here)))
		return (struct origin){ ORIGIN_HERE, "this machine" };
	snprintf(origin.words, sizeof(origin.words), "another host (%.64s), which %s",
		 host ? host : "unnamed",
		 origin.kind == ORIGIN_TWIN ? "has the same CPUs and memory" :
					      "may have other CPUs or memory");
	return origin;
}

struct origin origin_of(const struct document *saved)
{
	struct document *here = document_new(NULL);
	struct origin origin;
	struct error ignored;

	origin_record(here);
	/* Without its claims, the conditions and the host still tell something. */
	claims_gather(&(struct device_choice){ .kind = DEVICE_CPU }, here, &ignored);
	origin = compare(saved, here);
	document_free(here);
	return origin;
}
