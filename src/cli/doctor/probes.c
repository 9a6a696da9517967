#include "cli/doctor/probes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "assay/count.h"
#include "assay/gpu_trial.h"
#include "base/process.h"
#include "config.h"
#include "limits/cpu/arena.h"
#include "platform/host/perf_event.h"
#include "platform/host/sysfs.h"
#include "usage/banks/kernels/replayer.h"
#include "usage/pmu/group.h"
#include "usage/pmu/libpfm.h"
#include "usage/pmu/plan.h"
#include "usage/sample/trace_stop.h"

#define HUGE_TRIAL_BYTES (8UL << 20)
#define HUGE_PAGE_SETTING "sys/kernel/mm/transparent_hugepage/enabled"

/* The one program that is sure to be there. */
static struct process_spec ourselves(char *path)
{
	static char *const argv[] = { "hwassay", "--version", NULL };

	return (struct process_spec){ .path = path, .argv = argv, .discard_output = true };
}

static int try_translator(struct error *err)
{
	char *path = realpath("/proc/self/exe", NULL);
	const struct count_request request = { .program = ourselves(path) };
	struct document *counts = document_new(NULL);
	struct process_end end = { 0 };
	int rc = path ? 0 : error_from_errno(err, "cannot read /proc/self/exe");

	if (rc == 0)
		rc = translate_check(path, err);
	if (rc == 0)
		rc = count_program(&request, counts, &end, err);
	if (rc == 0 && end.status)
		rc = error_set(err, ENOTSUP, "a trial run ended with status %d", end.status);
	document_free(counts);
	free(path);
	return rc;
}

static int try_perf_sampling(struct error *err)
{
	int rc = perf_event_probe();

	return rc < 0 ? perf_event_explain(sysfs_root(), rc, PERF_EVENT_OWN_USER_CODE, err) : 0;
}

static int try_ptrace_sampling(struct error *err)
{
	const struct process_spec spec = ourselves("/proc/self/exe");
	struct process child;
	int rc = process_start(&spec, &child, err);

	if (rc < 0)
		return rc;
	rc = trace_stop_check(child.pid, err);
	process_abandon(&child);
	return rc;
}

/* `remedy` serves where the cause comes with none. */
static int try_group(const char *name, const char *remedy, struct error *err)
{
	struct pmu_supplier counters;
	struct pmu_machine machine;
	struct pmu_group group;
	struct pmu_plan plan;
	const char *obstacle;
	int rc = pmu_group_find(name, &group, err);

	if (rc == 0)
		rc = pmu_machine_open(&machine, &(struct pmu_machine_choice){ 0 }, true, err);
	if (rc < 0)
		return rc;
	pmu_plan_init(&plan, &machine, false);
	counters = pmu_plan_outlook(&plan);
	obstacle = pmu_group_obstacle(&group, &counters);
	if (obstacle)
		rc = error_set(err, ENOTSUP, "%s", obstacle);
	if (obstacle && !strstr(obstacle, "; "))
		error_format(err, "%s; %s", obstacle, remedy);
	pmu_plan_release(&plan);
	pmu_machine_close(&machine);
	return rc;
}

static int try_core_counters(struct error *err)
{
	return try_group("CPI",
			 "use bare metal or a VM with a virtual PMU (QEMU: -cpu host,pmu=on), or "
			 "let the translator count instructions and FLOPs",
			 err);
}

static int try_uncore(struct error *err)
{
	return try_group("MEM", "use bare metal, or take the modelled traffic of 'stat -g MEM'",
			 err);
}

static int try_energy(struct error *err)
{
	return try_group("ENERGY",
			 "on bare metal try 'modprobe rapl' as root, but a virtual machine has no "
			 "energy counters",
			 err);
}

static int explain_small_pages(struct error *err)
{
	char *setting = NULL;

	if (prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) > 0)
		error_format(err, "a parent process turned transparent huge pages off; start "
				  "hwassay from one that has not");
	else if (sysfs_read(sysfs_root(), &setting, HUGE_PAGE_SETTING) < 0)
		error_format(err, "this kernel has no transparent huge pages; use one built with "
				  "CONFIG_TRANSPARENT_HUGEPAGE");
	else if (strstr(setting, "[never]"))
		error_format(err, "transparent huge pages are off; as root: echo madvise "
				  ">/" HUGE_PAGE_SETTING);
	else
		error_format(err, "the kernel granted no huge page, as when memory is fragmented; "
				  "as root: echo 1 >/proc/sys/vm/compact_memory");
	free(setting);
	return -ENOTSUP;
}

static int try_huge_pages(struct error *err)
{
	char *block = mmap(NULL, HUGE_TRIAL_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	double share;

	if (block == MAP_FAILED)
		return error_from_errno(err, "cannot map memory");
	madvise(block, HUGE_TRIAL_BYTES, MADV_HUGEPAGE);
	memset(block, 1, HUGE_TRIAL_BYTES);
	share = arena_huge_page_share();
	munmap(block, HUGE_TRIAL_BYTES);
	return share > 0 ? 0 : explain_small_pages(err);
}

static int try_llvm(struct error *err)
{
	struct bank_replayer replayer = { 0 };
	int rc = bank_replayer_open(&replayer, err);

	bank_replayer_close(&replayer);
	return rc;
}

static int try_libpfm(struct error *err)
{
	const char *remedy = pmu_libpfm_remedy();

	return remedy ? error_set(err, ENOTSUP, "it is missing; %s", remedy) : 0;
}

static int try_cuda(struct error *err)
{
	return gpu_trial(GPU_TRIAL_DRIVER, err);
}

static int try_cuda_times(struct error *err)
{
	return gpu_trial(GPU_TRIAL_TIMING, err);
}

static int try_cuda_counts(struct error *err)
{
	return gpu_trial(GPU_TRIAL_COUNTING, err);
}

static int try_cuda_flops(struct error *err)
{
	return gpu_trial(GPU_TRIAL_DECODING, err);
}

const struct doctor_probe doctor_probes[] = {
	{ "translator", "report, stat: exact counts", try_translator, false },
	{ "sampling", "report --time-only, -p, top: samples by perf events", try_perf_sampling,
	  false },
	{ "ptrace", "the same with --ptrace, without them", try_ptrace_sampling, false },
	{ "pmu", "stat: core counters", try_core_counters, false },
	{ "uncore", "stat: measured DRAM traffic", try_uncore, false },
	{ "energy", "stat: joules and watts", try_energy, false },
	{ "huge-pages", "bench: figures free of TLB misses", try_huge_pages, false },
	{ "llvm", "banks: replay of kernels", try_llvm, false },
	{ "libpfm", "events, stat: more event names", try_libpfm, false },
	{ "cuda", "-d gpu -- PROGRAM: a GPU that runs kernels", try_cuda, false },
	{ "cuda-times", "their times, by CUPTI", try_cuda_times, true },
	{ "cuda-counts", "their bytes and causes", try_cuda_counts, true },
	{ "cuda-flops", "their FLOPs and lines, by nvdisasm", try_cuda_flops, true },
	{ 0 },
};
