#include "usage/markers/markers.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/shm.h>

#include "base/memory.h"
#include "base/preload.h"
#include "base/text.h"
#include "usage/markers/session.h"

_Static_assert(MARKERS_FIRST_EVENT == LEDGER_GROUP_TIMES, "a group's layout is declared twice");

static int plan_events(const struct markers_setup *setup, struct ledger_plan *plan,
		       struct error *err)
{
	size_t event_count = 0;

	plan->by_cpu = setup->by_cpu;
	for (size_t i = 0; i < setup->group_count; i++) {
		const struct markers_group *group = &setup->groups[i];

		if (group->event_count == 0)
			return error_set(err, EINVAL, "a group of marker events is empty");
		if (i >= LEDGER_GROUPS_MAX || group->event_count > LEDGER_EVENTS_MAX - event_count)
			return error_set(
				err, E2BIG,
				"markers take at most %d events in %d groups; ask for fewer",
				LEDGER_EVENTS_MAX, LEDGER_GROUPS_MAX);
		plan->groups[plan->group_count++] = (struct ledger_group){
			.first_event = event_count,
			.event_count = group->event_count,
			.cpu = group->cpu,
		};
		for (size_t j = 0; j < group->event_count; j++) {
			const struct perf_event_attr *attr = &group->events[j];

			plan->events[event_count++] = (struct ledger_event){
				.type = attr->type,
				.config = { attr->config, attr->config1, attr->config2 },
				.exclude_user = attr->exclude_user,
				.exclude_kernel = attr->exclude_kernel,
				.exclude_hypervisor = attr->exclude_hv,
				.exclude_guest = attr->exclude_guest,
			};
		}
	}
	return 0;
}

static int create_ledger(struct markers *markers, struct error *err)
{
	void *memory;
	int segment;
	int rc = 0;

	if (getrandom(&markers->cookie, sizeof(markers->cookie), 0) < 0)
		return error_from_errno(err, "cannot set up markers: getrandom");
	segment = shmget(IPC_PRIVATE, LEDGER_BYTES, IPC_CREAT | SHM_NORESERVE | 0600);
	if (segment < 0)
		return error_set(err, ENOSPC,
				 "markers need %u MiB of System V shared memory: %s; see `ipcs -l`",
				 LEDGER_BYTES >> 20, strerror(errno));
	memory = shmat(segment, NULL, 0);
	if (memory == (void *)-1)
		rc = error_from_errno(err, "cannot attach the markers' shared memory");
	/* Linux lets the program attach it all the same, and frees it after its last user. */
	shmctl(segment, IPC_RMID, NULL);
	if (rc < 0)
		return rc;
	markers->ledger = memory;
	markers->ledger->cookie = markers->cookie;
	markers->ledger->version = LEDGER_VERSION;
	markers->ledger->plan = markers->plan;
	markers->ledger->used_bytes = sizeof(*markers->ledger);
	markers->address = text_format("%d:%" PRIu64, segment, markers->cookie);
	return 0;
}

int markers_open(const struct markers_setup *setup, struct markers **markers, struct error *err)
{
	struct markers *opened = memory_alloc(1, sizeof(*opened));
	int rc = setup ? plan_events(setup, &opened->plan, err) : 0;

	if (rc == 0)
		rc = create_ledger(opened, err);
	if (rc == 0 && setup && setup->interpose_likwid)
		rc = preload_find("libhwassay-markers.so", &opened->likwid_library, err);
	if (rc < 0) {
		markers_close(opened);
		opened = NULL;
	}
	*markers = opened;
	return rc;
}

void markers_close(struct markers *markers)
{
	if (!markers)
		return;
	if (markers->ledger)
		shmdt(markers->ledger);
	free(markers->address);
	free(markers->likwid_library);
	free(markers);
}

static void enter_program(void *context)
{
	const struct markers *markers = context;

	setenv(LEDGER_VARIABLE, markers->address, true);
	if (markers->likwid_library)
		preload_add(markers->likwid_library);
}

struct run_observer markers_observer(struct markers *markers)
{
	return (struct run_observer){ .context = markers, .enter = enter_program };
}
