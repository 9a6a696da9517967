#include "usage/pmu/machine.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/sysfs.h"
#include "usage/pmu/identity.h"

#define DEVICES "bus/event_source/devices"

static const char *const folder_names[] = { [PMU_FORMATS] = "format", [PMU_ALIASES] = "events" };

/* Reads the kernel's "0-3,8", and frees `text`, which may be NULL. */
static struct cpu_list take_cpus(char *text)
{
	struct cpu_list cpus = { 0 };

	for (char *next = text; next && isdigit((unsigned char)*next); next += *next == ',') {
		unsigned long first = strtoul(next, &next, 10);
		unsigned long last = *next == '-' ? strtoul(next + 1, &next, 10) : first;

		for (;
		     first <= last && first < TOPOLOGY_MOST_CPUS && cpus.count < TOPOLOGY_MOST_CPUS;
		     first++)
			*ARRAY_APPEND(cpus.ids, cpus.count) = first;
	}
	free(text);
	return cpus;
}

/* A server has hundreds of PMUs, so each is read only when something names it. */
static void load(const struct pmu_machine *machine, struct pmu *pmu)
{
	char *cpus = NULL;
	uint64_t type;

	if (pmu->loaded)
		return;
	pmu->loaded = true;
	if (sysfs_read_u64(machine->sysfs_fd, &type, DEVICES "/%s/type", pmu->name) == 0)
		pmu->type = (int64_t)type;
	if (pmu->kind == PMU_CORE)
		sysfs_read(machine->sysfs_fd, &cpus, DEVICES "/%s/cpus", pmu->name);
	else if (sysfs_read(machine->sysfs_fd, &cpus, DEVICES "/%s/cpumask", pmu->name) == 0)
		pmu->kind = PMU_SHARED;
	pmu->cpus = take_cpus(cpus);
}

static bool is_core_pmu(int sysfs_fd, const char *name)
{
	char *path = text_format(DEVICES "/%s/cpus", name);
	bool core = text_equal(name, "cpu") || faccessat(sysfs_fd, path, F_OK, 0) == 0;

	free(path);
	return core;
}

static struct pmu *add_pmu(struct pmu_machine *machine, const char *name, enum pmu_kind kind)
{
	struct pmu *pmu = ARRAY_APPEND(machine->pmus, machine->pmu_count);

	*pmu = (struct pmu){ .name = text_copy(name), .kind = kind, .type = -1 };
	machine->core_pmu_count += kind == PMU_CORE;
	return pmu;
}

static void add_kernel_pmu(struct pmu_machine *machine, const char *name, uint32_t type)
{
	struct pmu *pmu = add_pmu(machine, name, PMU_SOFTWARE);

	pmu->type = type;
	pmu->present = pmu->loaded = true;
}

static void add_present_pmus(struct pmu_machine *machine)
{
	char **names = sysfs_list(machine->sysfs_fd, DEVICES);

	for (char **name = names; *name; name++) {
		bool core = is_core_pmu(machine->sysfs_fd, *name);

		if (!pmu_list_has("software,tracepoint,breakpoint", *name))
			add_pmu(machine, *name, core ? PMU_CORE : PMU_TASK)->present = true;
	}
	sysfs_list_free(names);
}

static enum pmu_kind kind_from_name(const char *name)
{
	if (text_equal(name, "core"))
		return PMU_CORE;
	return text_equal(name, "task") ? PMU_TASK : PMU_SHARED;
}

static void add_absent_pmus(struct pmu_machine *machine)
{
	const struct tsv *table = pmu_table(PMU_TABLE_LAYOUTS);
	bool has_core = machine->core_pmu_count > 0;

	for (size_t row = 0; row < table->row_count; row++) {
		enum pmu_kind kind = kind_from_name(tsv_text(table, row, "kind"));
		const char *name = tsv_text(table, row, "pmu");
		uint64_t type;
		struct pmu *pmu;

		if (!pmu_row_applies(table, row, &machine->cpu) ||
		    (kind == PMU_CORE ? has_core : pmu_machine_find(machine, name) != NULL))
			continue;
		pmu = add_pmu(machine, name, kind);
		pmu->loaded = true;
		pmu->fields = tsv_text(table, row, "fields");
		pmu->aliases = tsv_text(table, row, "aliases");
		pmu->module = tsv_text(table, row, "module");
		if (text_parse_u64(tsv_text(table, row, "type"), &type) == 0)
			pmu->type = (int64_t)type;
	}
}

static int open_sysfs(struct pmu_machine *machine, const char *path, struct error *err)
{
	machine->sysfs_fd = open(path ? path : "/sys", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (path && machine->sysfs_fd < 0)
		return error_set(err, EINVAL, "cannot open the sysfs tree '%s': %s", path,
				 strerror(errno));
	if (path && faccessat(machine->sysfs_fd, DEVICES, F_OK, 0) < 0)
		return error_set(err, EINVAL, "'%s' is no sysfs tree: it lacks " DEVICES, path);
	return 0;
}

int pmu_machine_open(struct pmu_machine *machine, const struct pmu_machine_choice *choice,
		     bool to_count, struct error *err)
{
	bool cpu_is_named = choice->cpu || choice->cpuid;
	int rc = 0;

	*machine =
		(struct pmu_machine){ .sysfs_fd = -1, .is_chosen = cpu_is_named || choice->sysfs };
	if (choice->cpu && choice->cpuid)
		return error_set(err, EINVAL, "--cpu and --cpuid both name the CPU; give one");
	if (choice->cpu)
		rc = pmu_cpu_by_name(choice->cpu, &machine->cpu, err);
	else if (choice->cpuid)
		rc = pmu_cpu_by_cpuid(choice->cpuid, &machine->cpu, err);
	if (rc == 0 && (choice->sysfs || to_count || !cpu_is_named))
		rc = open_sysfs(machine, choice->sysfs, err);
	if (rc < 0) {
		pmu_machine_close(machine);
		return rc;
	}
	if (!cpu_is_named)
		pmu_cpu_from_sysfs(machine->sysfs_fd, &machine->cpu);
	add_kernel_pmu(machine, "software", PERF_TYPE_SOFTWARE);
	add_kernel_pmu(machine, "tracepoint", PERF_TYPE_TRACEPOINT);
	add_kernel_pmu(machine, "breakpoint", PERF_TYPE_BREAKPOINT);
	add_present_pmus(machine);
	add_absent_pmus(machine);
	return 0;
}

void pmu_machine_close(struct pmu_machine *machine)
{
	for (size_t i = 0; i < machine->pmu_count; i++) {
		free(machine->pmus[i].name);
		free(machine->pmus[i].cpus.ids);
	}
	free(machine->pmus);
	if (machine->sysfs_fd >= 0)
		close(machine->sysfs_fd);
	*machine = (struct pmu_machine){ .sysfs_fd = -1 };
}

/* Only digits may follow: uncore_imc_free_running_0 sees the traffic of uncore_imc_0 again. */
static bool is_instance_of(const char *name, const char *family)
{
	const char *rest = name + strlen(family);

	if (!text_starts_with(name, family))
		return false;
	return !*rest || (rest[0] == '_' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")]);
}

/* An absent family stands for its first member too. */
static bool fits_wildcards(const struct pmu *pmu, const char *name, const char *pattern)
{
	char *member = text_format("%s_0", name);
	bool fits = fnmatch(pattern, name, 0) == 0 ||
		    (!pmu->present && pmu->kind == PMU_SHARED && fnmatch(pattern, member, 0) == 0);

	free(member);
	return fits && (!strstr(name, "_free_running") || strstr(pattern, "free"));
}

static bool is_named(const struct pmu *pmu, const char *pattern)
{
	static const char prefix[] = "uncore_";
	const char *short_name =
		pmu->name + (text_starts_with(pmu->name, prefix) ? strlen(prefix) : 0);

	if (text_equal(pattern, "cpu"))
		return pmu->kind == PMU_CORE;
	/* With its E-cores switched off, a hybrid has the one core PMU under the plain name. */
	if (text_equal(pattern, "cpu_core") && text_equal(pmu->name, "cpu"))
		return true;
	if (strpbrk(pattern, "*?["))
		return fits_wildcards(pmu, pmu->name, pattern) ||
		       fits_wildcards(pmu, short_name, pattern);
	/* An absent family stands for any of its members. */
	if (!pmu->present &&
	    (is_instance_of(pattern, pmu->name) || is_instance_of(pattern, short_name)))
		return true;
	return is_instance_of(pmu->name, pattern) || is_instance_of(short_name, pattern);
}

const struct pmu *pmu_machine_next(const struct pmu_machine *machine, const char *pattern,
				   size_t *cursor)
{
	while (*cursor < machine->pmu_count) {
		struct pmu *pmu = &machine->pmus[(*cursor)++];

		if (is_named(pmu, pattern)) {
			load(machine, pmu);
			return pmu;
		}
	}
	return NULL;
}

const struct pmu *pmu_machine_find(const struct pmu_machine *machine, const char *pattern)
{
	return pmu_machine_next(machine, pattern, &(size_t){ 0 });
}

/* A layout's cell holds "NAME=BITS" or "NAME:TERMS" items, separated by spaces. */
static const char *layout_cell(const struct pmu *pmu, enum pmu_folder folder)
{
	return folder == PMU_FORMATS ? pmu->fields : pmu->aliases;
}

char *pmu_read(const struct pmu_machine *machine, const struct pmu *pmu, enum pmu_folder folder,
	       const char *name)
{
	size_t name_length = strlen(name);
	char *text = NULL;

	if (pmu->present) {
		sysfs_read(machine->sysfs_fd, &text, DEVICES "/%s/%s/%s", pmu->name,
			   folder_names[folder], name);
		return text;
	}
	for (const char *item = layout_cell(pmu, folder); *item; item += strspn(item, " ")) {
		size_t length = strcspn(item, " ");

		if (strcspn(item, "=:") == name_length && text_starts_with(item, name))
			return text_format("%.*s", (int)(length - name_length - 1),
					   item + name_length + 1);
		item += length;
	}
	return NULL;
}

char **pmu_list(const struct pmu_machine *machine, const struct pmu *pmu, enum pmu_folder folder)
{
	char **names = NULL;
	size_t count = 0;

	if (pmu->present)
		return sysfs_list(machine->sysfs_fd, DEVICES "/%s/%s", pmu->name,
				  folder_names[folder]);
	for (const char *item = layout_cell(pmu, folder); *item; item += strspn(item, " ")) {
		*ARRAY_APPEND(names, count) = text_format("%.*s", (int)strcspn(item, "=:"), item);
		item += strcspn(item, " ");
	}
	*ARRAY_APPEND(names, count) = NULL;
	return names;
}

bool pmu_covers_cpu(const struct pmu *pmu, unsigned cpu)
{
	for (size_t i = 0; i < pmu->cpus.count; i++)
		if (pmu->cpus.ids[i] == cpu)
			return true;
	return pmu->cpus.count == 0;
}

int pmu_trailing_number(const char *name)
{
	const char *digits = name + strlen(name);

	while (digits > name && isdigit((unsigned char)digits[-1]))
		digits--;
	return *digits ? (int)strtol(digits, NULL, 10) : -1;
}

int pmu_machine_socket(const struct pmu_machine *machine, unsigned cpu)
{
	uint64_t socket;

	if (sysfs_read_u64(machine->sysfs_fd, &socket,
			   "devices/system/cpu/cpu%u/topology/physical_package_id", cpu) < 0)
		return -1;
	return (int)socket;
}

struct cpu_list pmu_machine_online_cpus(const struct pmu_machine *machine)
{
	char *online = NULL;

	sysfs_read(machine->sysfs_fd, &online, "devices/system/cpu/online");
	return take_cpus(online);
}
