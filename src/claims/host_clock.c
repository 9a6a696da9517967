#include "claims/host_clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "platform/host/sysfs.h"
#include "platform/timing/core_clock.h"

#define MEASURING_SECONDS 0.003

/* Drivers round, and some read a clock that has sagged a little. */
#define LEAST_SHARE_OF_NOMINAL 0.9

/* With turbo as the only evidence: the nominal clock of a low-power part may be a third of it. */
#define LEAST_SHARE_OF_TURBO 0.3

/* The first that can be read wins. */
static const struct clock_file {
	enum host_clock_kind kind;
	const char *path;
	double hertz_per_unit;
} clock_files[] = {
	{ HOST_CLOCK_NOMINAL, "cpufreq/base_frequency", 1e3 },
	{ HOST_CLOCK_NOMINAL, "acpi_cppc/nominal_freq", 1e6 },
	{ HOST_CLOCK_MAXIMUM, "cpufreq/amd_pstate_max_freq", 1e3 },
	{ HOST_CLOCK_MAXIMUM, "cpufreq/cpuinfo_max_freq", 1e3 },
	{ HOST_CLOCK_CURRENT, "cpufreq/scaling_cur_freq", 1e3 },
};

const char *host_clock_name(enum host_clock_kind kind)
{
	static const char *const names[] = { "nominal", "maximum", "current", "measured" };

	return names[kind];
}

double host_clock_in_brand(const char *brand)
{
	const char *at = strchr(brand, '@');
	char *unit = "";
	double number = at ? strtod(at + 1, &unit) : 0;

	return number > 0 && number < 100 && strncasecmp(unit, "GHz", 3) == 0 ? number * 1e9 : NAN;
}

struct host_clocks host_clocks_read(int root_fd, unsigned cpu, const char *brand)
{
	struct host_clocks clocks;

	for (size_t i = 0; i < HOST_CLOCK_COUNT; i++)
		clocks.of[i] = (struct host_clock){ NAN, "the kernel has no cpufreq driver here" };
	clocks.of[HOST_CLOCK_MEASURED].origin = "the core was too disturbed to time";
	for (size_t i = 0; i < ARRAY_LENGTH(clock_files); i++) {
		const struct clock_file *file = &clock_files[i];
		uint64_t number = 0;

		if (isnan(clocks.of[file->kind].hertz) &&
		    sysfs_read_u64(root_fd, &number, "sys/devices/system/cpu/cpu%u/%s", cpu,
				   file->path) == 0 &&
		    number)
			clocks.of[file->kind] =
				(struct host_clock){ (double)number * file->hertz_per_unit,
						     file->path };
	}
	if (isnan(clocks.of[HOST_CLOCK_NOMINAL].hertz))
		clocks.of[HOST_CLOCK_NOMINAL] =
			(struct host_clock){ host_clock_in_brand(brand),
					     isnan(host_clock_in_brand(brand)) ?
						     "the firmware doesn't tell" :
						     "the model name" };
	return clocks;
}

void host_clocks_measure(struct host_clocks *clocks)
{
	double until_seconds = clock_seconds() + MEASURING_SECONDS;
	double highest = NAN;

	/* A disturbance can only make it read low. */
	for (int round = 0; round < 3 || clock_seconds() < until_seconds; round++)
		highest = fmax(highest, core_clock_probe_hertz());
	if (!isnan(highest))
		clocks->of[HOST_CLOCK_MEASURED] =
			(struct host_clock){ highest, "a chain of dependent instructions" };
#ifdef __x86_64__
	if (isnan(clocks->of[HOST_CLOCK_NOMINAL].hertz))
		clocks->of[HOST_CLOCK_NOMINAL] =
			(struct host_clock){ 1e6 * round(core_clock_ticks_per_second() / 1e6),
					     "the time-stamp counter" };
#endif
}

/* Turbo above the claim is no fault, so the nominal clock is the yardstick where it is known. */
static double least_credible_hertz(const struct host_clocks *clocks)
{
	double nominal = clocks->of[HOST_CLOCK_NOMINAL].hertz;
	double maximum = clocks->of[HOST_CLOCK_MAXIMUM].hertz;

	if (isnan(nominal) && isnan(maximum))
		return LEAST_SHARE_OF_TURBO * clocks->of[HOST_CLOCK_MEASURED].hertz;
	return LEAST_SHARE_OF_NOMINAL * fmin(nominal, maximum);
}

void host_clocks_try(const struct host_clocks *clocks, struct claimant *device)
{
	uint64_t megahertz = claimant_number(device, "MAX_CLOCK_FREQUENCY");
	double least = least_credible_hertz(clocks);
	char *required = text_copy("the CPU's highest configured clock");
	const char *separator = ": ";
	char *found;

	for (size_t i = 0; i < HOST_CLOCK_COUNT; i++) {
		if (isnan(clocks->of[i].hertz))
			continue;
		text_append(&required, "%s%s %.0f MHz by %s", separator, host_clock_name(i),
			    clocks->of[i].hertz / 1e6, clocks->of[i].origin);
		separator = "; ";
	}
	found = text_format("%llu MHz", (unsigned long long)megahertz);
	/* A clock of 0 has a rule of its own. */
	if (megahertz)
		claimant_add_trial(
			device, &(struct claim_trial){
					"clock-is-maximum", "CL_DEVICE_MAX_CLOCK_FREQUENCY",
					isnan(least) ? TRUTH_UNKNOWN :
						       truth_of(1e6 * (double)megahertz >= least),
					found, required });
	free(found);
	free(required);
}

void host_clock_try_nominal(double hertz, const char *origin, struct claimant *device)
{
	struct host_clocks clocks;

	for (size_t i = 0; i < HOST_CLOCK_COUNT; i++)
		clocks.of[i] = (struct host_clock){ i == HOST_CLOCK_NOMINAL ? hertz : NAN, origin };
	host_clocks_try(&clocks, device);
}
