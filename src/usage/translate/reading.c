#include "usage/translate/reading.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "usage/counts/figures.h"

/* Traffic is scaled up from a site's measured runs if they are this many, or this part of all. */
#define ENOUGH_MEASURED_RUNS 4096
#define LARGEST_SCALE 256

static void add_thread(struct image_reading *reading, const uint64_t *counters,
		       enum burst_phase phase)
{
	for (size_t site = 0; site < reading->site_count; site++)
		reading->runs[site] += counters[site];
	for (size_t site = 0; reading->bursts && phase != BURST_OFF && site < reading->site_count;
	     site++) {
		reading->bursts[site].modelled_runs += counters[site];
		reading->bursts[site].measured_runs +=
			phase == BURST_MEASURING ? counters[site] : 0;
	}
}

/* From the last site down, since a route's parts are earlier sites. */
static void spread_routes(struct image_reading *reading)
{
	for (size_t number = reading->site_count; number-- > 1;) {
		struct session_site site = reading->image->sites[number];

		if (site.kind != SITE_ROUTE || site.parts.before >= number ||
		    site.parts.last >= number)
			continue;
		reading->runs[site.parts.before] += reading->runs[number];
		reading->runs[site.parts.last] += reading->runs[number];
		reading->runs[number] = 0;
	}
}

void reading_release(struct image_reading *reading)
{
	free(reading->runs);
	free(reading->bursts);
}

struct image_reading reading_take(const struct supervisor *supervisor, size_t index)
{
	struct session *session = supervisor->session;
	struct image_reading reading = { .image = session_image(session, index),
					 .has_traffic = supervisor->settings.models };
	uint32_t count = __atomic_load_n(&reading.image->site_count, __ATOMIC_ACQUIRE);

	reading.site_count = count < IMAGE_MAX_SITES ? count : IMAGE_MAX_SITES;
	reading.runs = memory_alloc(reading.site_count + 1, sizeof(*reading.runs));
	if (supervisor->settings.models_in_bursts) {
		reading.bursts = memory_alloc(reading.site_count + 1, sizeof(*reading.bursts));
		memcpy(reading.bursts, reading.image->bursts,
		       reading.site_count * sizeof(*reading.bursts));
	}
	for (size_t i = 0; i < supervisor->thread_capacity; i++)
		if (session->threads[i].owner == index + 1)
			add_thread(&reading,
				   thread_counters(
					   session_thread(session, supervisor->image_capacity, i)),
				   session->threads[i].burst_phase);
	spread_routes(&reading);
	return reading;
}

bool reading_is_sound(const struct session_site *site)
{
	return site->first_term <= IMAGE_MAX_TERMS - site->term_count &&
	       site->object < IMAGE_MAX_OBJECTS && site->kind <= SITE_ROUTE;
}

/* A signal can take back a run that a burst has seen begin. */
static uint64_t part_of(uint64_t runs, uint64_t part)
{
	return (int64_t)part < 0 ? 0 : part < runs ? part : runs;
}

static void scale_from_bursts(uint64_t runs, struct session_burst_runs bursts,
			      struct quantities *work)
{
	uint64_t measured = part_of(runs, bursts.measured_runs);
	bool is_known = measured >= ENOUGH_MEASURED_RUNS || measured * LARGEST_SCALE >= runs;

	if (!runs)
		return;
	work->of[QUANTITY_BURST_INSTRUCTIONS] =
		work->of[QUANTITY_INSTRUCTIONS] / runs * part_of(runs, bursts.modelled_runs);
	if (!is_known)
		work->of[QUANTITY_UNMODELLED_BYTES] = figures_requested_bytes(work);
	quantities_scale_traffic(work, is_known ? (double)runs / (double)measured : 1);
}

bool reading_work(const struct image_reading *reading, uint32_t number,
		  const struct session_site *site, struct quantities *work)
{
	const struct session_term *terms = reading->image->terms + site->first_term;
	uint64_t runs = reading->runs[number];
	bool did_something = runs;

	if ((!runs && !reading->has_traffic) || site->kind == SITE_ROUTE)
		return false;
	*work = (struct quantities){ 0 };
	for (size_t i = 0; runs && i < site->term_count; i++) {
		struct session_term term = terms[i];

		if (term.what < QUANTITY_FIRST_TRAFFIC)
			work->of[term.what] += runs * term.amount;
	}
	for (size_t i = 0; reading->has_traffic && i < TRAFFIC_COUNT; i++) {
		work->of[QUANTITY_FIRST_TRAFFIC + i] = reading->image->traffic[number][i];
		did_something |= work->of[QUANTITY_FIRST_TRAFFIC + i] != 0;
	}
	if (reading->bursts)
		scale_from_bursts(runs, reading->bursts[number], work);
	return did_something;
}
