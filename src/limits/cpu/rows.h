/* What the CPU benchmarks write into a document. */
#pragma once

#include "limits/cpu/race.h"
#include "result/document.h"

/* Columns that several tables have. */
/* clang-format off */
#define ROWS_TEXT_KEY(key) { .name = (key), .role = COLUMN_KEY, .type = TYPE_TEXT }
#define ROWS_INT_KEY(key, title) \
	{ .name = (key), .heading = (title), .role = COLUMN_KEY, .type = TYPE_INT }
#define ROWS_WORKING_SET \
	{ .name = "working_set", .heading = "working set", .role = COLUMN_KEY, .type = TYPE_INT, \
	  .unit = UNIT_CAPACITY, .help = "Over all arrays and threads, as really run" }
#define ROWS_LEVEL \
	{ .name = "level", .role = COLUMN_LABEL, .type = TYPE_TEXT, \
	  .help = "The first cache that the working set fits in" }
#define ROWS_VALUE(value, title, its_unit, ...) \
	{ .name = (value), .heading = (title), .role = COLUMN_VALUE, .type = TYPE_REAL, \
	  .unit = (its_unit), __VA_ARGS__ }
#define ROWS_CLOCK(is_detail) \
	ROWS_VALUE("hertz", "clock", UNIT_HERTZ, .detail = (is_detail), \
		   .help = "The core's real clock, measured beside each sample")
#define ROWS_DISTURBED \
	{ .name = "disturbed", .role = COLUMN_LABEL, .type = TYPE_BOOL, .detail = true, \
	  .help = "Other work spoiled nearly every sample, so the figure may be too low" }
/* clang-format on */

/* A timed row of device "cpu". */
struct row *rows_add(struct table *table);

void rows_set_disturbed(struct row *row, bool disturbed);

/* For a row that is at least as high as an undisturbed measurement of the same thing. */
void rows_clear_disturbed(struct row *row);

/* Sets `column` to a rate a cycle; `share_of_peak`, with `peak` 0 if it is unknown; and
 * `disturbed`, which a figure that comes close to its peak is not. */
void rows_set_share(struct row *row, const char *column, double per_cycle, double peak,
		    bool disturbed);

bool rows_any_disturbed(const struct table *table);

/* One row in a score is spoiled even on an idle guest, and the others make up for it. */
bool rows_mostly_disturbed(const struct table *table, size_t first_row);

/* The warning "disturbed", once. */
void rows_warn_disturbed(struct document *document);

/* The conditions, and a finding for whatever about the team bears on its figures. */
void rows_describe_team(struct document *document, const struct team *team);

/* After the arrays have been touched. */
void rows_describe_pages(struct document *document);

/* A warning if a working set that is meant for DRAM is too small to leave the caches out. */
void rows_check_dram_size(struct document *document, const struct team *team, uint64_t bytes);

struct table *rows_bandwidth_table(struct document *document);
double rows_bytes_per_second(const struct race *race, const struct race_entry *entry);
struct row *rows_add_bandwidth(struct document *document, const struct team *team,
			       const struct race *race, const struct race_entry *entry);

/* "avx512, non-temporal stores". The caller frees it. */
char *rows_variant_name(const struct stream_variant *variant);
