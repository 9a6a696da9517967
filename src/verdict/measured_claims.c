#include "verdict/measured_claims.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"

/* A sweep's steps and a cache's replacement blur its edge by about this factor. */
#define CACHE_TOLERANCE 2.0

/* Cards boost some way past their claimed clock, and throttle below it. */
#define CLOCK_TOLERANCE 1.2

static const struct row *next_row(const struct document *measured, const char *table_id,
				  const struct claimant *device, size_t *cursor)
{
	const struct table *table = document_table(measured, table_id);

	while (table && *cursor < table->row_count) {
		const struct row *row = table->rows[(*cursor)++];

		if (text_equal(row_text(row, "device"), device->id))
			return row;
	}
	return NULL;
}

static bool is_near(double value, double other, double factor)
{
	return value <= other * factor && other <= value * factor;
}

/* Takes over both texts. */
static void conclude(struct claimant *device, const char *rule, const char *query, enum truth held,
		     char *found, char *required)
{
	claimant_add_trial(device, &(struct claim_trial){ rule, query, held, found, required });
	free(found);
	free(required);
}

static void try_cache(struct claimant *device, const struct document *measured)
{
	static const char query[] = "CL_DEVICE_GLOBAL_MEM_CACHE_SIZE";
	double claimed = (double)claimant_number(device, query);
	bool reaches_memory = false;
	enum truth held = TRUTH_UNKNOWN;
	const struct row *row;
	char *levels = NULL;

	if (claimed == 0)
		return;
	for (size_t cursor = 0; (row = next_row(measured, "cache_levels", device, &cursor));) {
		double size = row_real(row, "size_bytes");

		/* A curve that other work blurred refutes nothing. */
		reaches_memory |= text_equal(row_text(row, "level"), "DRAM") &&
				  !row_is_marked(row, "disturbed");
		if (isnan(size))
			continue;
		text_append(&levels, "%s%s %s", levels ? ", " : "", row_text(row, "level"),
			    unit_format(size, UNIT_CAPACITY).text);
		if (is_near(claimed, size, CACHE_TOLERANCE))
			held = TRUTH_YES;
	}
	/* Other programs, and other guests, take their part of a CPU's last cache. */
	if (held != TRUTH_YES && levels && reaches_memory &&
	    claimant_device_kind(device) != OPENCL_CPU)
		held = TRUTH_NO;
	conclude(device, "cache-size-measured", query, held,
		 text_format("claims %s; a latency sweep finds %s",
			     unit_format(claimed, UNIT_CAPACITY).text, levels ?: "no level"),
		 text_format("within a factor of %g of a level", CACHE_TOLERANCE));
	free(levels);
}

static void try_units(struct claimant *device, const struct document *measured)
{
	static const char query[] = "CL_DEVICE_MAX_COMPUTE_UNITS";
	const struct row *row = next_row(measured, "compute_units", device, &(size_t){ 0 });
	int64_t claimed = (int64_t)claimant_number(device, query);
	int64_t units = row ? row_int(row, "measured_units") : 0;
	enum truth held = truth_of(units == claimed);

	if (!units) {
		conclude(device, "compute-units-measured", query, TRUTH_UNKNOWN,
			 text_copy((row ? row_note(row, NULL) : NULL) ?:
									"they could not be counted"),
			 NULL);
		return;
	}
	/* A CPU's driver counts SMT siblings and busy cores, which add nothing. */
	if (units < claimed && claimant_device_kind(device) == OPENCL_CPU)
		held = TRUTH_UNKNOWN;
	conclude(device, "compute-units-measured", query, held,
		 text_format("claims %lld; %lld run side by side", (long long)claimed,
			     (long long)units),
		 text_copy("the same number"));
}

static void try_clock(struct claimant *device, const struct document *measured)
{
	static const char query[] = "CL_DEVICE_MAX_CLOCK_FREQUENCY";
	const struct row *row = next_row(measured, "gpu_devices", device, &(size_t){ 0 });
	double claimed = 1e6 * (double)claimant_number(device, query);
	double hertz = row ? row_real(row, "hertz") : NAN;

	if (claimant_device_kind(device) == OPENCL_CPU || claimed == 0)
		return;
	if (isnan(hertz))
		conclude(device, "clock-measured", query, TRUTH_UNKNOWN,
			 text_copy("the device has no cycle counter that hwassay can read"), NULL);
	else
		conclude(device, "clock-measured", query,
			 truth_of(is_near(claimed, hertz, CLOCK_TOLERANCE)),
			 text_format("claims %.0f MHz; runs at %.0f MHz", claimed / 1e6,
				     hertz / 1e6),
			 text_format("within %.0f%% of each other", 100 * (CLOCK_TOLERANCE - 1)));
}

void measured_claims_try(struct claimant *device, const struct document *measured)
{
	try_cache(device, measured);
	try_units(device, measured);
	try_clock(device, measured);
}
