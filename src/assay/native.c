#include "assay/native.h"

#include <sys/stat.h>
#include <unistd.h>

#include "platform/host/launcher.h"
#include "result/metrics.h"
#include "usage/markers/markers.h"
#include "usage/pmu/dram_watch.h"
#include "usage/sample/profile.h"

const char *native_run_obstacle(char *const *program)
{
	struct stat status;

	if (launcher_is_mpi())
		return "an MPI program can start only once in a launch";
	if (fstat(STDIN_FILENO, &status) == 0 &&
	    (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
		return "its standard input is a pipe, which can be read only once";
	/* As a shell's <(…) gives. */
	for (; *program; program++)
		if (stat(*program, &status) == 0 && S_ISFIFO(status.st_mode))
			return "one of its arguments is a pipe, which can be read only once";
	return NULL;
}

static void add_times(struct document *document, const struct markers *markers, double seconds)
{
	static const struct metric metric = { "seconds", UNIT_SECONDS, BETTER_LOWER };
	static const struct metrics_scope total = { .region = METRICS_TOTAL };
	struct markers_result regions;

	row_set_real(metrics_add(metrics_table(document), &total, &metric, SOURCE_TIMED), "value",
		     seconds);
	markers_read(markers, &regions);
	markers_report(&regions, false, false, document);
	markers_result_release(&regions);
}

int native_run(const struct process_spec *program, bool interpose_likwid, struct document *document,
	       struct process_end *end, struct error *err)
{
	const struct markers_setup setup = { .interpose_likwid = interpose_likwid };
	struct run_observers observers = { 0 };
	struct profile_recording *recording;
	struct profile_summary summary;
	struct pmu_dram_watch *dram;
	struct markers *markers;
	int rc = markers_open(&setup, &markers, err);

	if (rc < 0)
		return rc;
	recording = profile_recording_new();
	run_observers_add(&observers, profile_observer(recording));
	run_observers_add(&observers, markers_observer(markers));
	dram = pmu_dram_watch_start();
	rc = run_program(program, &observers, end, err);
	if (rc == 0)
		profile_tabulate(recording, document, &summary);
	pmu_dram_watch_finish(dram, document);
	if (rc == 0) {
		add_times(document, markers, end->seconds);
		document_set_condition_int(document, "working_threads", summary.threads);
		document_set_condition_int(document, "exit_status", end->status);
	}
	profile_recording_free(recording);
	markers_close(markers);
	return rc;
}
