#include "verdict/traffic.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/counts/figures.h"

/* Twice the model's error on streams. */
#define TOLERANCE 0.02
#define NAMED_FUNCTIONS 3

#define BYTES(value) unit_format(value, UNIT_BYTES).text

struct account {
	const struct counts *counts;
	struct document *document;
	struct table *table;
	double expected;
	double total;
};

static const struct column columns[] = {
	{ .name = "cause", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "bytes",
	  .heading = "DRAM traffic",
	  .role = COLUMN_VALUE,
	  .type = TYPE_REAL,
	  .unit = UNIT_BYTES,
	  .source = SOURCE_MODELLED },
	{ .name = "explanation", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
};

static bool agree(double a, double b)
{
	return fabs(a - b) <= TOLERANCE * fmax(a, b);
}

static struct row *add_row(const struct account *account, const char *cause, double bytes)
{
	struct row *row = table_add_row(account->table);

	row_set_text(row, "cause", cause);
	row_set_real(row, "bytes", bytes);
	return row;
}

/* A part too small to matter stays in the table, so that the rows add up, but gets no sentence. */
static void __attribute__((format(printf, 4, 5)))
add_cause(const struct account *account, const char *cause, double bytes, const char *format, ...)
{
	va_list args;
	char *text;

	if (!bytes)
		return;
	va_start(args, format);
	text = text_vformat(format, args);
	va_end(args);
	row_set_text(add_row(account, cause, bytes), "explanation", text);
	if (fabs(bytes) > TOLERANCE * fmax(account->expected, account->total))
		document_add_summary(account->document, "%s %s: %s.", BYTES(fabs(bytes)),
				     bytes > 0 ? "more" : "less", text);
	free(text);
}

static double requested_bytes(const struct counts_function *function)
{
	return figures_requested_bytes(&function->work);
}

static double dram_bytes(const struct counts_function *function)
{
	return figures_dram_bytes(&function->work);
}

/* The one that the user has in mind: it moves the most, whether or not the caches hide that. */
static const struct counts_function *find_kernel(const struct account *account)
{
	double (*moved)(const struct counts_function *function) =
		account->total < account->expected ? requested_bytes : dram_bytes;
	const struct counts *counts = account->counts;
	const struct counts_function *kernel = counts->functions;

	for (size_t i = 1; i < counts->function_count; i++)
		if (moved(&counts->functions[i]) > moved(kernel))
			kernel = &counts->functions[i];
	return kernel;
}

static double calls_of(const struct counts_function *function)
{
	return function->no_calls ? NAN : (double)function->calls;
}

/* How many times `bytes` holds the expected figure; 0 unless that is a whole number. */
static double whole_repeats(double bytes, double expected)
{
	double repeats = round(bytes / expected);

	return agree(bytes, repeats * expected) ? repeats : 0;
}

static void explain_repeats(const struct account *account, const struct counts_function *kernel,
			    double repeats)
{
	const char *name = kernel->name;
	double bytes = (repeats - 1) * account->expected;
	double calls = calls_of(kernel);

	if (calls == repeats)
		add_cause(account, "repeats", bytes, "%s is called %.0f times, not once", name,
			  calls);
	else if (calls > repeats && fmod(calls, repeats) == 0)
		add_cause(account, "repeats", bytes,
			  "the %.0f calls of %s do the expected work %.0f times", calls, name,
			  repeats);
	else
		add_cause(account, "repeats", bytes,
			  "%s moves %.0f times the expected bytes, so a loop in it probably "
			  "repeats the work",
			  name, repeats);
}

static void explain_rest(const struct account *account, const struct counts_function *kernel,
			 double planned, double moved)
{
	const char *name = kernel->name;
	double requested = requested_bytes(kernel);

	if (agree(planned, moved))
		add_cause(account, "rest", moved - planned, "within the error of the model");
	else if (moved < planned && (requested > planned || agree(requested, planned)))
		add_cause(account, "cached", moved - planned,
			  "%s loads and stores %s, but data that stayed in cache is not read again",
			  name, BYTES(requested));
	else if (moved > requested && !agree(moved, requested))
		add_cause(
			account, "rest", moved - planned,
			"%s loads and stores only %s, but each access brings in a whole cache line",
			name, BYTES(requested));
	else
		add_cause(
			account, "rest", moved - planned,
			"%s itself loads and stores %s, which the expected figure does not foresee",
			name, BYTES(requested));
}

static void explain_write_allocate(const struct account *account, const char *who, double bytes)
{
	add_cause(account, "write-allocate", bytes,
		  "write-allocate in %s: a store first reads its cache line, unless it is "
		  "non-temporal",
		  who);
}

static int by_falling_traffic(const void *a, const void *b)
{
	double first = dram_bytes(*(const struct counts_function *const *)a);
	double second = dram_bytes(*(const struct counts_function *const *)b);

	return (first < second) - (first > second);
}

static void explain_others(const struct account *account, const struct counts_function *kernel)
{
	const struct counts *counts = account->counts;
	double bytes = account->total - dram_bytes(kernel);
	const struct counts_function **others = NULL;
	char *names = NULL;
	size_t count = 0;

	for (size_t i = 0; i < counts->function_count; i++)
		if (&counts->functions[i] != kernel &&
		    dram_bytes(&counts->functions[i]) > TOLERANCE * bytes)
			*ARRAY_APPEND(others, count) = &counts->functions[i];
	if (others)
		qsort(others, count, sizeof(*others), by_falling_traffic);
	for (size_t i = 0; i < count && i < NAMED_FUNCTIONS; i++)
		text_append(&names, "%s%s %s", i ? ", " : ": ", others[i]->name,
			    BYTES(dram_bytes(others[i])));
	add_cause(account, "other functions", bytes, "other code, such as set-up and checking%s",
		  names ?: "");
	free(others);
	free(names);
}

static void explain_by_kernel(const struct account *account)
{
	const struct counts_function *kernel = find_kernel(account);
	double allocated = kernel->work.of[QUANTITY_DRAM_ALLOCATES];
	double moved = dram_bytes(kernel) - allocated;
	double repeats = whole_repeats(requested_bytes(kernel), account->expected);

	if (!repeats || (repeats != calls_of(kernel) && whole_repeats(moved, account->expected)))
		repeats = fmax(whole_repeats(moved, account->expected), 1);
	explain_repeats(account, kernel, repeats);
	explain_write_allocate(account, kernel->name, allocated);
	explain_others(account, kernel);
	explain_rest(account, kernel, repeats * account->expected, moved);
}

void traffic_explain(const struct counts *counts, double expected_bytes, struct document *document)
{
	double allocated = counts->total.of[QUANTITY_DRAM_ALLOCATES];
	struct account account = {
		.counts = counts,
		.document = document,
		.table = document_add_table(document, "traffic_explanation",
					    "From the expected traffic to the modelled", columns,
					    ARRAY_LENGTH(columns)),
		.expected = expected_bytes,
		.total = figures_dram_bytes(&counts->total),
	};

	add_row(&account, "expected", expected_bytes);
	if (agree(account.total, expected_bytes)) {
		document_add_summary(document,
				     "The modelled DRAM traffic, %s, agrees with the %s expected.",
				     BYTES(account.total), BYTES(expected_bytes));
		add_row(&account, "rest", account.total - expected_bytes);
	} else {
		document_add_summary(document,
				     "The modelled DRAM traffic is %s, against %s expected.",
				     BYTES(account.total), BYTES(expected_bytes));
		if (agree(account.total - allocated, expected_bytes)) {
			explain_write_allocate(&account, "the program", allocated);
			add_row(&account, "rest", account.total - allocated - expected_bytes);
		} else if (counts->function_count) {
			explain_by_kernel(&account);
		}
	}
	add_row(&account, "total", account.total);
}
