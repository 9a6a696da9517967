#include "verdict/merge/pool.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "verdict/figures.h"

/* How one of a run's columns feeds the pool. */
struct feed {
	const char *name;
	size_t position;
	bool is_value;
	bool must_agree;
	bool keeps_each;
};

bool pool_can_have_outliers(const struct table *table)
{
	return figures_of_hardware(table) || text_equal(table->id, "metrics");
}

static struct feed *plan_feeds(struct pool *pool, const struct table *table, bool with_variant)
{
	struct feed *feeds = memory_alloc(table->column_count, sizeof(*feeds));

	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];

		table_add_column(pool->table, column);
		feeds[i] = (struct feed){
			.name = column->name,
			.position = table_column(pool->table, column->name) - pool->table->columns,
			.is_value = column->role == COLUMN_VALUE,
			.must_agree = column->role == COLUMN_LABEL ||
				      (!with_variant && figures_is_variant(table, column)),
			.keeps_each = pool_can_have_outliers(table),
		};
	}
	return feeds;
}

static json_t *find_position(struct pool *pool, const struct row *row, bool with_variant)
{
	char *key = figures_key(row, with_variant);
	json_t *position = json_object_get(pool->index, key);

	if (!position) {
		position = memory_require(json_integer((json_int_t)pool->row_count));
		json_object_set_new_nocheck(pool->index, key, position);
		table_copy_row(pool->table, row);
		ARRAY_APPEND(pool->rows, pool->row_count)->last_run = SIZE_MAX;
	}
	free(key);
	return position;
}

static bool holds(const struct pool_sample *sample, const json_t *value)
{
	if (json_is_integer(value))
		return sample->kind == POOL_WHOLE && sample->whole == json_integer_value(value);
	if (json_is_real(value))
		return sample->kind == POOL_REAL && sample->real == json_real_value(value);
	return sample->kind == POOL_OTHER && json_equal(sample->other, value);
}

static void repeat_sample(struct pool_cell *cell, unsigned times)
{
	cell->samples[cell->count - 1].weight += times;
	cell->run_count += times;
}

static void settle_repeats(struct pool_row *pooled)
{
	for (size_t i = 0; i < pooled->cell_count; i++)
		if (pooled->cells[i].in_last_row)
			repeat_sample(&pooled->cells[i], pooled->repeats);
	pooled->repeats = 0;
}

static void add_sample(struct pool_cell *cell, json_t *value, struct pool_sample sample)
{
	if (json_is_integer(value)) {
		sample.kind = POOL_WHOLE;
		sample.whole = json_integer_value(value);
	} else if (json_is_real(value)) {
		sample.kind = POOL_REAL;
		sample.real = json_real_value(value);
	} else {
		sample.kind = POOL_OTHER;
		sample.other = json_incref(value);
	}
	*ARRAY_APPEND(cell->samples, cell->count) = sample;
	cell->run_count++;
}

static void add_cells(struct pool_row *pooled, struct row *merged, const struct row *row,
		      const struct feed *feeds, size_t run)
{
	struct pool_sample sample = { .weight = 1,
				      .run = run,
				      .disturbed = figures_disturbed(row) };

	for (size_t i = 0; i < pooled->cell_count; i++)
		pooled->cells[i].in_last_row = false;
	for (const struct feed *feed = feeds; feed < feeds + row->table->column_count; feed++) {
		struct pool_cell *cell = &pooled->cells[feed->position];
		json_t *value = json_object_get(row->cells, feed->name);

		if (feed->must_agree &&
		    !json_equal(value, json_object_get(merged->cells, feed->name)))
			json_object_del(merged->cells, feed->name);
		if (!feed->is_value || !value || json_is_null(value))
			continue;
		cell->in_last_row = true;
		if (feed->keeps_each)
			sample.spread = (float)fmin(fmax(row_spread(row, feed->name), 0), 1e6);
		if (!feed->keeps_each && cell->count &&
		    holds(&cell->samples[cell->count - 1], value))
			repeat_sample(cell, 1);
		else
			add_sample(cell, value, sample);
	}
	if (row_note(row, NULL) && !row_note(merged, NULL))
		row_add_note(merged, NULL, "in some runs: %s", row_note(row, NULL));
}

/* False if the run has had a row with these keys already. */
static bool enter_row(struct pool_row *pooled, size_t run)
{
	bool is_first = pooled->last_run != run;

	pooled->last_run = run;
	pooled->run_count += is_first;
	return is_first;
}

static void add_row(struct pool *pool, json_t *position, const struct row *row,
		    const struct feed *feeds, size_t run)
{
	struct pool_row *pooled = &pool->rows[json_integer_value(position)];

	if (!enter_row(pooled, run))
		return;
	settle_repeats(pooled);
	while (pooled->cell_count < pool->table->column_count)
		(void)ARRAY_APPEND(pooled->cells, pooled->cell_count);
	add_cells(pooled, pool->table->rows[json_integer_value(position)], row, feeds, run);
	if (pool_can_have_outliers(row->table))
		return;
	map_remove(&pool->by_cells, (uintptr_t)pooled->last_cells);
	json_decref(pooled->last_cells);
	pooled->last_cells = json_incref(row->cells);
	map_put(&pool->by_cells, (uintptr_t)row->cells, position);
}

void pool_add(struct pool *pool, const struct table *table, size_t run)
{
	bool with_variant = !figures_keys_suffice(table);
	struct feed *feeds = plan_feeds(pool, table, with_variant);

	if (!pool->index)
		pool->index = memory_require(json_object());
	pool->run_count++;
	for (size_t i = 0; i < table->row_count; i++) {
		const struct row *row = table->rows[i];
		/* document_load_next() gives a row that is unchanged the very same cells. */
		const json_t *known = map_get(&pool->by_cells, (uintptr_t)row->cells);

		if (known) {
			struct pool_row *pooled = &pool->rows[json_integer_value(known)];

			pooled->repeats += enter_row(pooled, run);
		} else if (!figures_are_fleeting(row)) {
			add_row(pool, find_position(pool, row, with_variant), row, feeds, run);
		}
	}
	free(feeds);
}

void pool_settle(struct pool *pool)
{
	for (size_t i = 0; i < pool->row_count; i++)
		settle_repeats(&pool->rows[i]);
}

static void release_cell(struct pool_cell *cell)
{
	for (size_t i = 0; i < cell->count; i++)
		if (cell->samples[i].kind == POOL_OTHER)
			json_decref(cell->samples[i].other);
	free(cell->samples);
}

void pool_release(struct pool *pool)
{
	for (size_t i = 0; i < pool->row_count; i++) {
		for (size_t j = 0; j < pool->rows[i].cell_count; j++)
			release_cell(&pool->rows[i].cells[j]);
		free(pool->rows[i].cells);
		json_decref(pool->rows[i].last_cells);
	}
	free(pool->order);
	free(pool->rows);
	map_clear(&pool->by_cells, NULL);
	json_decref(pool->index);
}

const struct pool_cell *pool_cell(const struct pool *pool, size_t row, size_t column)
{
	const struct pool_row *pooled = &pool->rows[row];

	return column < pooled->cell_count && pooled->cells[column].count ? &pooled->cells[column] :
									    NULL;
}

double pool_number(const struct pool_sample *sample)
{
	if (sample->kind == POOL_OTHER)
		return NAN;
	return sample->kind == POOL_WHOLE ? (double)sample->whole : sample->real;
}

double *pool_numbers(const struct pool_cell *cell, size_t count)
{
	double *numbers = memory_alloc(count, sizeof(*numbers));
	double *next = numbers;

	for (size_t i = 0; i < cell->count; i++) {
		double number = pool_number(&cell->samples[i]);

		if (isnan(number)) {
			free(numbers);
			return NULL;
		}
		for (unsigned j = 0; j < cell->samples[i].weight; j++)
			*next++ = number;
	}
	return numbers;
}

json_t *pool_to_json(const struct pool_sample *sample)
{
	if (sample->kind == POOL_OTHER)
		return json_incref(sample->other);
	return sample->kind == POOL_WHOLE ? json_integer(sample->whole) : json_real(sample->real);
}

const struct pool_sample *pool_commonest(const struct pool_cell *cell, size_t *count)
{
	json_t *tally = memory_require(json_object());
	const struct pool_sample *commonest = cell->samples;

	*count = 0;
	for (size_t i = 0; i < cell->count; i++) {
		json_t *value = pool_to_json(&cell->samples[i]);
		char *key = memory_require(json_dumps(value, JSON_ENCODE_ANY));
		size_t seen =
			json_integer_value(json_object_get(tally, key)) + cell->samples[i].weight;

		json_object_set_new(tally, key, json_integer((json_int_t)seen));
		if (seen > *count) {
			*count = seen;
			commonest = &cell->samples[i];
		}
		free(key);
		json_decref(value);
	}
	json_decref(tally);
	return commonest;
}
