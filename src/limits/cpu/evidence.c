/* Picks the better of two rows for each kernel of each part. */
#include "limits/cpu/evidence.h"

#include "base/memory.h"
#include "base/text.h"
#include "limits/cpu/rows.h"

/* Neighbours that can't be seen, and a hypervisor's choice of cores, have cost up to 47%. */
#define LEAST_SHARE_ON_ONE_MACHINE 0.5

/* A working set that a want of memory has cut by this factor was flattered by the caches. */
#define OTHER_SIZE 1.5

static const char *const table_ids[] = { "flops", "bandwidth" };

static const struct row *find_twin(const struct table *table, const struct row *row)
{
	for (size_t i = 0; table && i < table->row_count; i++)
		if (ceilings_part_of(table->rows[i]) == ceilings_part_of(row) &&
		    text_equal(row_text(table->rows[i], "kernel"), row_text(row, "kernel")))
			return table->rows[i];
	return NULL;
}

static bool is_clean(const struct row *row)
{
	return ceilings_rate_of(row) > 0 && !row_is_marked(row, "disturbed");
}

static bool supersedes(const struct row *found, const struct row *kept, unsigned suspect_parts)
{
	double share = ceilings_rate_of(found) / ceilings_rate_of(kept);
	double growth =
		row_optional_real(found, "working_set") / row_optional_real(kept, "working_set");

	if (!(ceilings_rate_of(kept) > 0))
		return true;
	if (ceilings_rate_of(found) > 0 && (growth > OTHER_SIZE || growth < 1 / OTHER_SIZE))
		return growth > 1;
	if (share > 1)
		return true;
	return is_clean(found) &&
	       (share < LEAST_SHARE_ON_ONE_MACHINE || suspect_parts >> ceilings_part_of(found) & 1);
}

static void add_better(struct table *best, const struct row *kept, const struct row *found,
		       unsigned suspect_parts)
{
	struct row *row =
		table_copy_row(best, supersedes(found, kept, suspect_parts) ? found : kept);

	if (is_clean(kept) || is_clean(found))
		rows_clear_disturbed(row);
}

static void join_tables(const struct table *kept, const struct table *found, unsigned suspect_parts,
			struct document *document)
{
	const struct table *model = found ? found : kept;
	struct table *best = document_add_table(document, model->id, model->title, model->columns,
						model->column_count);

	for (size_t i = 0; kept && i < kept->row_count; i++) {
		const struct row *twin = find_twin(found, kept->rows[i]);

		if (twin)
			add_better(best, kept->rows[i], twin, suspect_parts);
		else
			table_copy_row(best, kept->rows[i]);
	}
	for (size_t i = 0; found && i < found->row_count; i++)
		if (!find_twin(kept, found->rows[i]))
			table_copy_row(best, found->rows[i]);
}

static bool has_ample_dram_set(const struct document *limits)
{
	return table_rows_with(document_table(limits, "bandwidth"), "level", "DRAM").count &&
	       !evidence_has_gap(limits, CEILINGS_DRAM) &&
	       !document_has_finding(limits, "dram-set-small");
}

/* A report judges the quota for itself, by what holds when it runs. */
static void add_lasting_findings(const struct document *from, const struct document *other,
				 struct document *document)
{
	for (size_t i = 0; i < from->finding_count; i++) {
		const char *id = from->findings[i].id;

		if (!text_matches_any("cpu-quota limits-not-kept", id, 0) &&
		    !(text_equal(id, "dram-set-small") && has_ample_dram_set(other)) &&
		    !document_has_finding(document, id))
			document_add_finding(document, &from->findings[i]);
	}
}

struct document *evidence_join(const struct document *kept, const struct document *found,
			       unsigned suspect_parts)
{
	struct document *best = document_new(NULL);
	json_t *conditions = json_object_get(best->run, "conditions");

	for (size_t i = 0; i < ARRAY_LENGTH(table_ids); i++)
		if (document_table(kept, table_ids[i]) || document_table(found, table_ids[i]))
			join_tables(document_table(kept, table_ids[i]),
				    document_table(found, table_ids[i]), suspect_parts, best);
	add_lasting_findings(found, kept, best);
	add_lasting_findings(kept, found, best);
	json_object_update(conditions, json_object_get(kept->run, "conditions"));
	json_object_update(conditions, json_object_get(found->run, "conditions"));
	return best;
}

bool evidence_has_gap(const struct document *limits, enum ceilings_part part)
{
	const struct table *table =
		document_table(limits, part < CEILINGS_ARITHMETIC ? "bandwidth" : "flops");

	for (size_t i = 0; table && i < table->row_count; i++)
		if (ceilings_part_of(table->rows[i]) == part &&
		    !(ceilings_rate_of(table->rows[i]) > 0))
			return true;
	return false;
}
