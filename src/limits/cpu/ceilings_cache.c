/* Decides what is due to be measured, and keeps it: a result document whose `run` also has the
 * entry's key, and a record for each part. */
#include "limits/cpu/ceilings_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"
#include "config.h"
#include "limits/cpu/evidence.h"
#include "result/json.h"

/* A program whose traffic is misjudged beats a ceiling in every run, and must not pay each time. */
#define CHALLENGE_REST_SECONDS 3600
#define GREATER_CHALLENGE 1.1

struct record {
	double measured_seconds; /* Unix time; 0 if it never was */
	double challenge;	 /* that caused that, or 0 */
};

struct ceilings_cache {
	const struct topology *topology;
	struct cpu_list cpus;
	char *key;
	char *path; /* NULL if there is no cache folder */
	char *lock_path;
	struct error problem;

	struct document *limits;
	struct record records[CEILINGS_PART_COUNT];
	unsigned measured;
};

/* All about a placement that bears on its limits. */
static char *describe_cpus(const struct topology *topology, const struct cpu_list *cpus)
{
	char *text = text_format("%zu threads on %zu cores; caches", cpus->count,
				 topology_cores_of(topology, cpus));
	unsigned slow_count = 0;
	uint64_t nodes = 0;

	for (unsigned level = 1; level <= TOPOLOGY_CACHE_LEVELS; level++)
		text_append(&text, " %" PRIu64, topology_cache_bytes(topology, cpus, level));
	for (size_t i = 0; i < cpus->count; i++) {
		const struct topology_cpu *cpu = topology_cpu(topology, cpus->ids[i]);

		slow_count += cpu->slowness > 0;
		nodes |= 1ULL << cpu->node % (8 * sizeof(nodes));
	}
	text_append(&text, "; %u slow; %d nodes", slow_count, __builtin_popcountll(nodes));
	return text;
}

/* A resized VM or a container may keep its name, so the CPU and its caches are in the key too. */
static void name_entry(struct ceilings_cache *cache)
{
	char *cpus = describe_cpus(cache->topology, &cache->cpus);
	struct utsname system;
	struct cpu_model model;
	char *name;

	uname(&system);
	cpu_model_detect(&model);
	cache->key = text_format("%s; %s %u/%u; %zu CPUs; %s; hwassay %s", system.nodename,
				 model.brand, model.family, model.model,
				 cache->topology->machine_cpu_count, cpus, HWASSAY_VERSION);
	name = text_format("ceilings-%016" PRIx64 ".json", text_hash(cache->key));
	if (file_cache_path(name, &cache->path, &cache->problem) == 0) {
		free(name);
		name = text_format("limits-%016" PRIx64 ".lock", text_hash(system.nodename));
		file_cache_path(name, &cache->lock_path, &cache->problem);
	}
	free(name);
	free(cpus);
}

/* One that is missing or damaged leaves the cache as it is. */
static void load(struct ceilings_cache *cache)
{
	struct document *kept = NULL;
	const json_t *records;
	struct error ignored;

	if (!cache->path || document_load(cache->path, &kept, &ignored) < 0)
		return;
	if (!text_equal(json_string_value(json_object_get(kept->run, "key")), cache->key)) {
		document_free(kept);
		return;
	}
	records = json_object_get(kept->run, "parts");
	for (enum ceilings_part part = 0; part < CEILINGS_PART_COUNT; part++) {
		struct record *record = &cache->records[part];

		*record = (struct record){ 0 };
		if (!evidence_has_gap(kept, part))
			json_unpack(json_array_get(records, part), "[FF]",
				    &record->measured_seconds, &record->challenge);
	}
	document_free(cache->limits);
	cache->limits = kept;
}

static void save(struct ceilings_cache *cache)
{
	json_t *records = memory_require(json_array());

	for (const struct record *record = cache->records;
	     record < cache->records + CEILINGS_PART_COUNT; record++)
		json_array_append_new(
			records, json_pack("[ff]", record->measured_seconds, record->challenge));
	json_object_set_new(cache->limits->run, "parts", records);
	json_object_set_new(cache->limits->run, "key", json_string(cache->key));
	if (!cache->path || document_save(cache->limits, cache->path, &cache->problem) < 0)
		document_add_remark(cache->limits, FINDING_NOTE, "limits-not-kept",
				    "The limits will be measured again next time: %s.",
				    cache->problem.message);
}

struct ceilings_cache *ceilings_cache_open(const struct topology *topology, size_t threads)
{
	struct ceilings_cache *cache = memory_alloc(1, sizeof(*cache));

	cache->topology = topology;
	cache->cpus = topology_place(topology, threads);
	cache->limits = document_new(NULL);
	name_entry(cache);
	load(cache);
	return cache;
}

void ceilings_cache_close(struct ceilings_cache *cache)
{
	if (!cache)
		return;
	document_free(cache->limits);
	free(cache->cpus.ids);
	free(cache->key);
	free(cache->path);
	free(cache->lock_path);
	free(cache);
}

static bool is_due(const struct record *record, double fresh_since, double challenge)
{
	double age_seconds = clock_seconds_of(CLOCK_REALTIME) - record->measured_seconds;

	if (record->measured_seconds <= fresh_since)
		return true;
	return challenge > 0 && (challenge > GREATER_CHALLENGE * record->challenge ||
				 fabs(age_seconds) > CHALLENGE_REST_SECONDS);
}

unsigned ceilings_cache_due(const struct ceilings_cache *cache,
			    const struct ceilings_request *request)
{
	unsigned due = 0;

	for (enum ceilings_part part = 0; part < CEILINGS_PART_COUNT; part++)
		due |= is_due(&cache->records[part], request->fresh_since,
			      request->challenges[part])
		       << part;
	return (due | request->distrusted) & request->parts;
}

/* One lock for all CPU lists, since they share caches and memory. -1 if there is none to be had. */
static int take_lock(const struct ceilings_cache *cache)
{
	int fd = cache->lock_path ? open(cache->lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;

	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
		progress_step(0, 0, "waiting for another hwassay to measure this machine");
		while (flock(fd, LOCK_EX) < 0 && errno == EINTR && !interrupt_signal)
			;
		progress_clear();
	}
	return fd;
}

/* A restart may bring other firmware settings, or for a guest another host. */
static unsigned parts_of_earlier_boots(const struct ceilings_cache *cache)
{
	double booted_seconds = clock_seconds_of(CLOCK_REALTIME) - clock_seconds_of(CLOCK_BOOTTIME);
	unsigned parts = 0;

	for (enum ceilings_part part = 0; part < CEILINGS_PART_COUNT; part++)
		parts |= (cache->records[part].measured_seconds < booted_seconds) << part;
	return parts;
}

static int measure(struct ceilings_cache *cache, const struct ceilings_request *request,
		   unsigned parts, struct error *err)
{
	struct document *found = document_new(NULL);
	int rc = ceilings_measure(cache->topology, &cache->cpus, parts, found, err);

	if (rc == 0) {
		struct document *best =
			evidence_join(cache->limits, found, parts_of_earlier_boots(cache));

		document_free(cache->limits);
		cache->limits = best;
		cache->measured |= parts;
		for (enum ceilings_part part = 0; part < CEILINGS_PART_COUNT; part++)
			if (parts >> part & 1)
				cache->records[part] =
					(struct record){ clock_seconds_of(CLOCK_REALTIME),
							 request->challenges[part] };
		save(cache);
	}
	document_free(found);
	return rc;
}

int ceilings_cache_fill(struct ceilings_cache *cache, const struct ceilings_request *request,
			struct error *err)
{
	unsigned due = ceilings_cache_due(cache, request);
	int lock_fd;
	int rc = 0;

	if (!due)
		return 0;
	lock_fd = take_lock(cache);
	/* Whoever held the lock may have measured these very parts. */
	if (!document_has_finding(cache->limits, "limits-not-kept"))
		load(cache);
	due &= ceilings_cache_due(cache, request);
	if (due && interrupt_signal)
		rc = error_set(err, ECANCELED, "waiting for the limits was interrupted");
	else if (due)
		rc = measure(cache, request, due, err);
	if (lock_fd >= 0)
		close(lock_fd);
	return rc;
}

const struct document *ceilings_cache_limits(const struct ceilings_cache *cache)
{
	return cache->limits;
}

unsigned ceilings_cache_measured(const struct ceilings_cache *cache)
{
	return cache->measured;
}

double ceilings_cache_age_seconds(const struct ceilings_cache *cache, unsigned parts)
{
	double now = clock_seconds_of(CLOCK_REALTIME);
	double age_seconds = 0;

	for (enum ceilings_part part = 0; part < CEILINGS_PART_COUNT; part++)
		if (parts >> part & 1)
			age_seconds =
				fmax(age_seconds, now - cache->records[part].measured_seconds);
	return age_seconds;
}
