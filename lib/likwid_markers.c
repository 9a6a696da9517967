/* LIKWID's marker functions, on our own accounts. */
#include "likwid/likwid.h"

#include <errno.h>
#include <limits.h>

#include "account.h"
#include "counters.h"

void likwid_markerInit(void)
{
}

void likwid_markerThreadInit(void)
{
}

void likwid_markerNextGroup(void)
{
}

void likwid_markerClose(void)
{
}

int likwid_markerRegisterRegion(const char *tag)
{
	return account_by_name(tag, hwassay_account_prepare);
}

int likwid_markerStartRegion(const char *tag)
{
	return account_by_name(tag, hwassay_account_begin);
}

int likwid_markerStopRegion(const char *tag)
{
	return account_by_name(tag, hwassay_account_end);
}

int likwid_markerResetRegion(const char *tag)
{
	return account_by_name(tag, hwassay_account_reset);
}

void likwid_markerGetRegion(const char *tag, int *event_count, double *events, double *seconds,
			    int *calls)
{
	const struct ledger_totals *totals = NULL;
	struct hwassay_region *region;

	if (account_is_active() && hwassay_account_find(tag, &region) == 0)
		totals = hwassay_account_totals(region);
	if (seconds)
		*seconds = totals ? 1e-9 * (double)totals->nanoseconds : 0;
	if (calls)
		*calls = !totals ? 0 : totals->calls > INT_MAX ? INT_MAX : (int)totals->calls;
	if (event_count && totals && events && *event_count > 0)
		*event_count = hwassay_counters_estimate(totals->counters, events, *event_count);
	else if (event_count)
		*event_count = 0;
}

int likwid_markerWriteFile(const char *path)
{
	(void)path;
	return -ENOTSUP;
}
