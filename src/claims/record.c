#include "claims/record.h"

#include <stdlib.h>
#include <string.h>

#include "claims/spelling.h"
#include "platform/opencl/child.h"
#include "result/names.h"

/* A saved result holds a few dozen for a device, and one for each query at the worst. */
#define TRIAL_LIMIT 1024

static const struct column property_columns[] = {
	{ .name = "device",
	  .role = COLUMN_KEY,
	  .type = TYPE_TEXT,
	  .help = "cpu, a platform P, a device P:D, or loader" },
	{ .name = "name", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "value",
	  .role = COLUMN_VALUE,
	  .type = TYPE_ANY,
	  .help = "As the driver gives it, in the query's own unit" },
	{ .name = "meaning", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "status",
	  .role = COLUMN_LABEL,
	  .type = TYPE_INT,
	  .detail = true,
	  .help = "The error with which the driver refused" },
	{ .name = "unknown",
	  .role = COLUMN_LABEL,
	  .type = TYPE_TEXT,
	  .detail = true,
	  .help = "The part of the value that the dump doesn't show" },
	{ .name = "varies",
	  .role = COLUMN_LABEL,
	  .type = TYPE_BOOL,
	  .detail = true,
	  .help = "It differs from run to run" },
};

static const struct column trial_columns[] = {
	{ .name = "device", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "rule", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "query", .role = COLUMN_KEY, .type = TYPE_TEXT, .detail = true },
	{ .name = "outcome", .role = COLUMN_VALUE, .type = TYPE_TEXT },
	{ .name = "found", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "required", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
};

static const char *const outcome_names[] = {
	[TRUTH_NO] = "fail",
	[TRUTH_UNKNOWN] = "unknown",
	[TRUTH_YES] = "pass",
};

const char *record_outcome_name(enum truth held)
{
	return outcome_names[held];
}

static void put_text(json_t *cells, const char *name, char *new_text)
{
	if (new_text)
		json_object_set_new(cells, name, names_to_json(new_text));
	free(new_text);
}

static void put_claim(json_t *cells, const struct claim *claim, const struct property *property)
{
	put_text(cells, "name", text_copy(property->name));
	if (claim->state == CLAIM_REFUSED) {
		json_object_set_new(cells, "status", json_integer(claim->status));
		put_text(cells, "note", spelling_brief(claim, property));
		return;
	}
	if (property->type == PROPERTY_BOOL)
		json_object_set_new(cells, "value", json_boolean(claim->number));
	else if (property->shape == PROPERTY_SHAPE_NUMBER && property->type != PROPERTY_ENUM &&
		 claim->number <= INT64_MAX)
		json_object_set_new(cells, "value", json_integer((json_int_t)claim->number));
	else
		put_text(cells, "value", spelling_raw(claim, property));
	put_text(cells, "meaning", spelling_meaning(claim, property));
	if (claim->unknown_flags)
		put_text(cells, "unknown", spelling_flags(property, claim->unknown_flags));
	if (claim->is_partial)
		put_text(cells, "unknown", text_copy("the rest"));
	if (property->varies)
		json_object_set_new(cells, "varies", json_true());
}

static void put_trial(json_t *cells, const struct claim_trial *trial)
{
	put_text(cells, "rule", text_copy(trial->rule));
	put_text(cells, "query", text_copy(trial->query));
	put_text(cells, "outcome", text_copy(outcome_names[trial->held]));
	put_text(cells, "found", text_copy(trial->found));
	put_text(cells, "required", text_copy(trial->required));
}

struct table *record_property_table(struct document *document)
{
	struct table *table = document_add_table(document, "properties", "Properties",
						 property_columns, ARRAY_LENGTH(property_columns));

	table->detail = true;
	return table;
}

static void record_claims(const struct claimant *claimant, struct table *table)
{
	for (size_t i = 0; i < property_count(); i++) {
		struct row *row;

		if (!claimant_has_claim(claimant, property_at(i)))
			continue;
		row = table_add_row(table);
		row_set_text(row, "device", claimant->id);
		put_claim(row->cells, &claimant->claims[i], property_at(i));
		row_set_source(row, SOURCE_REPORTED);
	}
}

static void record_trials(const struct claimant *claimant, struct document *document)
{
	for (size_t i = 0; i < claimant->trial_count; i++) {
		struct table *table =
			document_add_table(document, "trials", "Claims that were tried",
					   trial_columns, ARRAY_LENGTH(trial_columns));
		struct row *row = table_add_row(table);

		table->detail = true;
		row_set_text(row, "device", claimant->id);
		put_trial(row->cells, &claimant->trials[i]);
	}
}

void record_inventory(const struct inventory *inventory, const struct device_choice *choice,
		      struct document *document)
{
	struct table *table = record_property_table(document);
	const struct claimant *claimant;

	INVENTORY_FOREACH (claimant, inventory) {
		if (!inventory_is_chosen(choice, claimant))
			continue;
		record_claims(claimant, table);
		record_trials(claimant, document);
	}
	if (inventory->loader)
		record_claims(inventory->loader, table);
}

static void send_line(json_t *cells)
{
	char *line = memory_require(json_dumps(cells, JSON_COMPACT));

	text_append(&line, "\n");
	opencl_report(line, strlen(line));
	free(line);
	json_decref(cells);
}

void record_send_claim(const struct claim *claim, const struct property *property)
{
	json_t *cells = json_object();

	put_claim(cells, claim, property);
	send_line(cells);
}

void record_send_trial(const struct claim_trial *trial)
{
	json_t *cells = json_object();

	put_trial(cells, trial);
	send_line(cells);
}

static const char *cell_text(const json_t *cells, const char *name)
{
	return json_string_value(json_object_get(cells, name));
}

static const struct property *property_of(const json_t *cells)
{
	const char *name = cell_text(cells, "name");
	const struct property *property = name ? property_find(name) : NULL;

	return property && text_equal(property->name, name) ? property : NULL;
}

static bool is_trial(const json_t *cells)
{
	return cell_text(cells, "rule") && cell_text(cells, "outcome") && cell_text(cells, "found");
}

bool record_is_row(const json_t *cells)
{
	return property_of(cells) || is_trial(cells);
}

static void read_unknown_part(struct claim *claim, const struct property *property,
			      const char *unknown)
{
	struct claim flags = { 0 };

	if (property->shape == PROPERTY_SHAPE_LIST || property->shape == PROPERTY_SHAPE_TEXT)
		claim->is_partial = true;
	else if (property->shape == PROPERTY_SHAPE_FLAGS &&
		 spelling_parse(&flags, property, unknown))
		claim->unknown_flags = flags.number;
}

static void read_claim(struct claim *claim, const struct property *property, const json_t *cells)
{
	const json_t *value = json_object_get(cells, "value");
	const json_t *status = json_object_get(cells, "status");

	claim_release(claim);
	if (json_is_integer(status)) {
		claim->state = CLAIM_REFUSED;
		claim->status = (int)json_integer_value(status);
	} else if (json_is_string(value) &&
		   (property->shape == PROPERTY_SHAPE_TEXT || property->type == PROPERTY_WORDS)) {
		claim_set_text(claim, property, json_string_value(value));
	} else if (json_is_string(value)) {
		spelling_parse(claim, property, json_string_value(value));
	} else if (property->shape == PROPERTY_SHAPE_NUMBER &&
		   (json_is_boolean(value) ||
		    (json_is_integer(value) && json_integer_value(value) >= 0))) {
		claim->state = CLAIM_ANSWERED;
		claim->number = json_is_true(value) ? 1 : json_integer_value(value);
	}
	if (cell_text(cells, "unknown"))
		read_unknown_part(claim, property, cell_text(cells, "unknown"));
}

void record_read_row(struct claimant *claimant, const json_t *cells)
{
	const struct property *property = property_of(cells);
	struct claim_trial trial = { cell_text(cells, "rule"), cell_text(cells, "query"),
				     TRUTH_UNKNOWN, cell_text(cells, "found"),
				     cell_text(cells, "required") };

	if (property && property->owner == claimant->kind)
		read_claim(claimant_claim(claimant, property), property, cells);
	if (!is_trial(cells) || claimant->trial_count >= TRIAL_LIMIT)
		return;
	for (size_t i = 0; i < ARRAY_LENGTH(outcome_names); i++)
		if (text_equal(cell_text(cells, "outcome"), outcome_names[i]))
			trial.held = i;
	claimant_add_trial(claimant, &trial);
}

void record_read_lines(struct claimant *claimant, const char *lines)
{
	for (const char *end; lines && (end = strchr(lines, '\n')); lines = end + 1) {
		json_t *cells = json_loadb(lines, end - lines, 0, NULL);

		record_read_row(claimant, cells);
		json_decref(cells);
	}
}
