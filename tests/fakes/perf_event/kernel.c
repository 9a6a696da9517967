#include "kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "script.h"

#define FD_LIMIT 4096
#define STEP_NS 1e9
#define NARROW_COUNTERS 4
#define TOPDOWN_SLOTS 0x400
#define FIND(verb, ...)                              \
	script_find(verb, (double[]){ __VA_ARGS__ }, \
		    sizeof((double[]){ __VA_ARGS__ }) / sizeof(double))

struct event {
	bool is_open;
	bool is_enabled;
	struct perf_event_attr attr;
	const struct script_line *pmu; /* NULL for a software event */
	pid_t pid;
	int cpu;
	int leader;
	uint64_t id;
	double enabled_ns;
	double running_ns;
	double count;
};

struct demand {
	double counters;
	double narrow;
};

static struct event events[FD_LIMIT];
static int fd_end;
static uint64_t last_id;

static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

static const struct script_line *pmu_of(const struct perf_event_attr *attr)
{
	if (!is_generic(attr))
		return FIND("pmu", attr->type);
	return attr->config >> 32 ? FIND("pmu", attr->config >> 32) : script_first_core();
}

static bool is_kind(const struct script_line *pmu, const char *kind)
{
	return pmu && strcmp(pmu->kind, kind) == 0;
}

static void add_demand(const struct event *event, struct demand *demand)
{
	double code = (double)(event->attr.config & 0xff) + (is_generic(&event->attr) ? 0x100 : 0);
	const struct script_line *cost = FIND("cost", event->pmu->numbers[0], code);

	demand->counters += cost ? cost->numbers[2] : 1;
	demand->narrow += FIND("narrow", event->pmu->numbers[0], code) != NULL;
}

static void add_group_demand(int leader, struct demand *demand)
{
	for (int fd = 0; fd < fd_end; fd++)
		if (events[fd].is_open && events[fd].leader == leader && events[fd].pmu)
			add_demand(&events[fd], demand);
}

static bool fits(const struct demand *demand, double counters)
{
	return demand->counters <= counters && demand->narrow <= NARROW_COUNTERS;
}

static int check_permission(const struct event *event)
{
	const struct script_line *paranoid = script_find("paranoid", NULL, 0);
	double level = paranoid ? paranoid->numbers[0] : -1;

	if (level >= 3 || (level >= 2 && !event->attr.exclude_kernel) ||
	    (level >= 1 && event->pid == -1))
		return -EACCES;
	return 0;
}

/* As intel_pmu_hw_config() has it, these need `slots` as their group's leader. */
static bool is_topdown_metric(const struct event *event)
{
	return FIND("topdown", event->attr.type) && (event->attr.config & 0xf8ff) == 0x8000;
}

static int check_event(const struct event *event, int group_fd)
{
	const struct perf_event_attr *attr = &event->attr;
	const struct script_line *refusal = FIND("refuse", attr->type, (double)attr->config);
	bool excludes = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
			attr->exclude_guest || attr->exclude_host;
	struct demand demand = { 0 };

	if (refusal)
		return -(int)refusal->numbers[2];
	if (event->pid == -1 && event->cpu < 0)
		return -EINVAL;
	if (group_fd >= 0 &&
	    (!kernel_owns(group_fd) || events[group_fd].pmu != event->pmu ||
	     events[group_fd].pid != event->pid || events[group_fd].cpu != event->cpu))
		return -EINVAL;
	if (group_fd >= 0 && (attr->pinned || attr->exclusive))
		return -EINVAL;
	if (!event->pmu)
		return attr->type == PERF_TYPE_SOFTWARE ? 0 : -ENOENT;
	if ((!is_kind(event->pmu, "core") && excludes) ||
	    (is_kind(event->pmu, "shared") && event->pid != -1))
		return -EINVAL;
	if (is_topdown_metric(event) &&
	    (group_fd < 0 || events[group_fd].attr.config != TOPDOWN_SLOTS))
		return -EINVAL;
	add_demand(event, &demand);
	if (group_fd >= 0)
		add_group_demand(group_fd, &demand);
	return event->pmu->numbers[2] && !fits(&demand, event->pmu->numbers[1]) ? -EINVAL : 0;
}

/* One line for each event that is ever read: type, config, CPU, leader, and three flags. */
static void log_event(const struct event *event)
{
	const char *path = getenv("FAKE_PERF_LOG");
	FILE *log = path ? fopen(path, "ae") : NULL;

	if (!log)
		return;
	fprintf(log, "%u %llu %d %d %d %d %d\n", event->attr.type, event->attr.config, event->cpu,
		event->leader, event->pid == -1, event->attr.exclude_kernel, event->attr.inherit);
	fclose(log);
}

long kernel_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd)
{
	struct event event = { .is_open = true,
			       .is_enabled = !attr->disabled || attr->enable_on_exec,
			       .attr = *attr,
			       .pmu = pmu_of(attr),
			       .pid = pid == 0 ? gettid() : pid,
			       .cpu = cpu,
			       .id = ++last_id };
	int rc = check_permission(&event) ?: check_event(&event, group_fd);
	int fd;

	if (rc < 0)
		return rc;
	fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (fd < 0 || fd >= FD_LIMIT)
		return -EMFILE;
	event.leader = group_fd < 0 ? fd : group_fd;
	events[fd] = event;
	fd_end = fd >= fd_end ? fd + 1 : fd_end;
	return fd;
}

bool kernel_owns(int fd)
{
	return fd >= 0 && fd < FD_LIMIT && events[fd].is_open;
}

/* Linux puts groups on in order until one doesn't fit, and rotates the list at every tick. */
static double scheduled_share(int leader)
{
	const struct event *own = &events[leader];
	const struct script_line *held = FIND("held", own->pmu->numbers[0]);
	double counters = own->pmu->numbers[1] - (held ? held->numbers[1] : 0);
	static int rivals[FD_LIMIT];
	size_t count = 0;
	size_t turns = 0;

	for (int fd = 0; fd < fd_end; fd++)
		if (events[fd].is_open && events[fd].leader == fd && events[fd].is_enabled &&
		    events[fd].pmu == own->pmu && events[fd].pid == own->pid &&
		    events[fd].cpu == own->cpu)
			rivals[count++] = fd;
	for (size_t first = 0; first < count; first++) {
		struct demand demand = { 0 };

		for (size_t i = 0; i < count; i++) {
			add_group_demand(rivals[(first + i) % count], &demand);
			if (!fits(&demand, counters))
				break;
			turns += rivals[(first + i) % count] == leader;
		}
	}
	return count ? (double)turns / (double)count : 0;
}

static void advance(int leader)
{
	struct event *group = &events[leader];
	double type = group->pmu ? group->pmu->numbers[0] : PERF_TYPE_SOFTWARE;
	/* A first look at its own thread finds the caller wherever it has put itself. */
	bool is_trial = group->pid == gettid() && group->enabled_ns == 0;
	const struct script_line *presence = FIND("presence", type, group->cpu);
	double there = presence && group->pid != -1 && !is_trial ? presence->numbers[2] : 1;
	double share = group->pmu ? scheduled_share(leader) : 1;

	for (int fd = 0; fd < fd_end && !is_trial; fd++) {
		const struct event *event = &events[fd];
		const struct script_line *count =
			FIND("count", event->attr.type, (double)event->attr.config, event->cpu);

		if (event->is_open && event->leader == leader && count && count->numbers[4] >= 0)
			share = count->numbers[4];
	}
	for (int fd = 0; fd < fd_end; fd++) {
		struct event *event = &events[fd];
		const struct script_line *count =
			FIND("count", event->attr.type, (double)event->attr.config, event->cpu);

		if (!event->is_open || event->leader != leader)
			continue;
		if (event->enabled_ns == 0)
			log_event(event);
		event->enabled_ns += STEP_NS;
		event->running_ns += STEP_NS * there * share;
		event->count += count && there > 0 ? count->numbers[3] * share : 0;
	}
}

long kernel_read(int fd, void *buffer, size_t size_bytes)
{
	static const uint64_t format =
		PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	static uint64_t reply[3 + FD_LIMIT];
	size_t count = 0;

	if (events[fd].attr.read_format != format || events[fd].leader != fd)
		return -EINVAL;
	if (events[fd].is_enabled)
		advance(fd);
	if (events[fd].attr.pinned && events[fd].running_ns < events[fd].enabled_ns)
		return 0;
	/* In the order of opening, which descriptors don't always keep. */
	for (uint64_t id = events[fd].id; id <= last_id; id++)
		for (int member = 0; member < fd_end; member++)
			if (events[member].is_open && events[member].leader == fd &&
			    events[member].id == id)
				reply[3 + count++] = (uint64_t)(events[member].count + 0.5);
	reply[0] = count;
	reply[1] = (uint64_t)events[fd].enabled_ns;
	reply[2] = (uint64_t)events[fd].running_ns;
	if (size_bytes < (3 + count) * sizeof(*reply))
		return -ENOSPC;
	memcpy(buffer, reply, (3 + count) * sizeof(*reply));
	return (long)((3 + count) * sizeof(*reply));
}

long kernel_ioctl(int fd, unsigned long request, void *argument)
{
	if (request == PERF_EVENT_IOC_ID)
		*(uint64_t *)argument = events[fd].id;
	else if (request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE)
		events[fd].is_enabled = request == PERF_EVENT_IOC_ENABLE;
	else
		return -ENOTTY;
	return 0;
}

void kernel_forget(int fd)
{
	events[fd].is_open = false;
}
