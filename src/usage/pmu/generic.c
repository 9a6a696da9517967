/* Names as perf spells them; numbers from linux/perf_event.h. */
#include "usage/pmu/generic.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

#define HYBRID_TYPE_SHIFT 32
#define CGROUP_SWITCHES 11 /* which headers before Linux 5.13 lack */

struct generic {
	const char *name;
	const char *short_name;
	uint32_t type;
	uint64_t config;
	bool is_nanoseconds;
	bool needs_kernel_mode;
};

#define HARDWARE(event) .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_##event
#define SOFTWARE(event) .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_##event

static const struct generic plain_events[] = {
	{ "cpu-cycles", "cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", HARDWARE(INSTRUCTIONS) },
	{ "cache-references", HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", HARDWARE(CACHE_MISSES) },
	{ "branch-instructions", "branches", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", HARDWARE(BUS_CYCLES) },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "ref-cycles", HARDWARE(REF_CPU_CYCLES) },
	{ "cpu-clock", SOFTWARE(CPU_CLOCK), .is_nanoseconds = true },
	{ "task-clock", SOFTWARE(TASK_CLOCK), .is_nanoseconds = true },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), .needs_kernel_mode = true },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), .needs_kernel_mode = true },
	{ "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", SOFTWARE(EMULATION_FAULTS) },
	{ "dummy", SOFTWARE(DUMMY) },
	{ "bpf-output", SOFTWARE(BPF_OUTPUT) },
	{ "cgroup-switches", .type = PERF_TYPE_SOFTWARE, .config = CGROUP_SWITCHES,
	  .needs_kernel_mode = true },
};

/* In the order of perf_hw_cache_id; then of the operation, each with its hits and its misses. */
static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
				      "iTLB",	   "branch",	"node" };
static const char *const outcomes[] = { "loads",	"load-misses", "stores",
					"store-misses", "prefetches",  "prefetch-misses" };

/* perf's other words for each of those, from Linux 6.12's tools/perf/util/parse-events.l. Its "L2"
 * for the last level is left out, as it would mislead. */
static const char *const cache_words[] = { "L1-dcache l1-d l1d L1-data",
					   "L1-icache l1-i l1i L1-instruction",
					   "LLC",
					   "dTLB d-tlb Data-TLB",
					   "iTLB i-tlb Instruction-TLB",
					   "branch branches bpu btb bpc",
					   "node" };
static const char *const operation_words[] = {
	"load loads read", "store stores write",
	"prefetch prefetches speculative-read speculative-load"
};
static const char *const result_words[] = { "refs Reference ops access", "misses miss" };

/* If `*text` starts with a word of some row, moves past it and any '-', and sets `*row`. */
static bool take_word(const char **text, const char *const *rows, size_t count, size_t *row)
{
	for (size_t i = 0; i < count; i++) {
		for (const char *word = rows[i]; *word; word += *word == ' ') {
			size_t length = strcspn(word, " ");

			if (strncasecmp(*text, word, length) == 0 &&
			    (!(*text)[length] || ((*text)[length] == '-' && (*text)[length + 1]))) {
				*text += length + ((*text)[length] == '-');
				*row = i;
				return true;
			}
			word += length;
		}
	}
	return false;
}

/* The place among the generic events of one such as "l1d-miss", or SIZE_MAX. */
static size_t find_cache_event(const char *name)
{
	size_t cache;
	size_t operation = 0;
	size_t result = 0;
	bool has_result;

	if (!take_word(&name, cache_words, ARRAY_LENGTH(cache_words), &cache))
		return SIZE_MAX;
	has_result = take_word(&name, result_words, ARRAY_LENGTH(result_words), &result);
	take_word(&name, operation_words, ARRAY_LENGTH(operation_words), &operation);
	if (!has_result)
		take_word(&name, result_words, ARRAY_LENGTH(result_words), &result);
	return *name ? SIZE_MAX :
		       ARRAY_LENGTH(plain_events) + cache * ARRAY_LENGTH(outcomes) +
			       operation * ARRAY_LENGTH(result_words) + result;
}

static size_t find_event(const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(plain_events); i++)
		if (strcasecmp(name, plain_events[i].name) == 0 ||
		    (plain_events[i].short_name &&
		     strcasecmp(name, plain_events[i].short_name) == 0))
			return i;
	return find_cache_event(name);
}

static bool describe(size_t index, struct generic *generic, char name[PMU_EVENT_LIMIT_BYTES + 1])
{
	size_t cache = (index - ARRAY_LENGTH(plain_events)) / ARRAY_LENGTH(outcomes);
	size_t outcome = (index - ARRAY_LENGTH(plain_events)) % ARRAY_LENGTH(outcomes);

	if (index < ARRAY_LENGTH(plain_events)) {
		*generic = plain_events[index];
		snprintf(name, PMU_EVENT_LIMIT_BYTES + 1, "%s", generic->name);
		return true;
	}
	if (cache >= ARRAY_LENGTH(caches))
		return false;
	*generic = (struct generic){ .type = PERF_TYPE_HW_CACHE,
				     .config = cache | outcome / 2 << 8 | outcome % 2 << 16 };
	snprintf(name, PMU_EVENT_LIMIT_BYTES + 1, "%s-%s", caches[cache], outcomes[outcome]);
	return true;
}

bool pmu_generic_name(size_t index, char name[PMU_EVENT_LIMIT_BYTES + 1])
{
	return describe(index, &(struct generic){ 0 }, name);
}

static void add(const struct pmu_machine *machine, const struct generic *generic, const char *name,
		const struct pmu *pmu, struct pmu_events *events)
{
	struct pmu_event *event = pmu_events_add(events, pmu);

	event->type = generic->type;
	event->config[0] = generic->config;
	event->needs_kernel_mode = generic->needs_kernel_mode;
	if (generic->is_nanoseconds) {
		event->scale = 1e-9;
		event->unit = UNIT_SECONDS;
	}
	snprintf(event->spelling, sizeof(event->spelling), "%s", name);
	if (pmu->kind != PMU_CORE || machine->core_pmu_count == 1)
		return;
	snprintf(event->spelling, sizeof(event->spelling), "%s/%s/", pmu->name, name);
	if (pmu->type < 0)
		event->type = -1;
	else
		event->config[0] |= (uint64_t)pmu->type << HYBRID_TYPE_SHIFT;
}

bool pmu_generic_parse(const struct pmu_machine *machine, const char *name, const struct pmu *only,
		       struct pmu_events *events)
{
	char known[PMU_EVENT_LIMIT_BYTES + 1];
	struct generic generic;
	size_t before = events->count;
	size_t index = find_event(name);
	const struct pmu *pmu;
	size_t cursor = 0;

	if (index == SIZE_MAX || !describe(index, &generic, known))
		return false;
	while ((pmu = pmu_machine_next(
			machine, generic.type == PERF_TYPE_SOFTWARE ? "software" : "cpu", &cursor)))
		if (!only || pmu == only)
			add(machine, &generic, known, pmu, events);
	return events->count > before;
}
