/* Watching a CUDA program: the steps of `report -d gpu` and `stat -d gpu`. */
#pragma once

#include "assay/limits.h"
#include "usage/gpu/capture.h"

struct gpu_watch_request {
	const struct process_spec *program;
	double budget_seconds; /* for counting */
	bool runs_again;       /* if that would count kernels which one run can't */

	/* Where the limits come from. If NULL none are measured, and the claims are the ceilings.
	 */
	const struct limits_source *limits;
};

/* Runs the program natively and sampled, and adds all there is to say of it. Sets `end` whenever it
 * has run. */
int gpu_watch(const struct gpu_watch_request *request, struct document *document,
	      struct process_end *end, struct error *err);

/* Only after the run, since measuring would disturb the program and take memory that it needs.
 * Adds every device's claims too. */
void gpu_watch_find_limits(const struct gpu_capture *capture, const struct limits_source *source,
			   const struct process_end *end, struct document *limits);

/* For a run in which the host was counted too, with `capture` among its observers. `limits` may be
 * NULL. */
void gpu_watch_conclude(struct gpu_capture *capture, const struct document *limits,
			struct document *document);

/* After a run: gives each launch its work, and adds findings on what is missing. Returns NULL if
 * the program did nothing on a GPU. */
const struct gpu_recording *gpu_watch_resolve(struct gpu_capture *capture,
					      struct document *document);
