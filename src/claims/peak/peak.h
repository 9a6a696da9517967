/* Theoretical peaks, with the arithmetic written out. Each function adds to the tables `peaks` and
 * `peak_rates`, and a listing. */
#pragma once

#include "claims/host.h"
#include "claims/inventory.h"
#include "result/document.h"

/* A GPU as far as it is known. */
struct peak_gpu {
	const char *device;
	const char *name;		      /* may be "" */
	struct gpu_architecture architecture; /* its id is NULL if it is unknown */
	unsigned units;			      /* 0 if unknown */
	double hertz;			      /* 0 if unknown */
	const char *clock_origin;	      /* "claimed", "given" or "measured" */
};

/* Points into `device`. */
struct peak_gpu peak_gpu_of(const struct claimant *device);

/* Where something is unknown, the peaks are null with the reason. */
void peak_add_gpu(const struct peak_gpu *gpu, struct document *document);

/* At the measured clock, or at `hertz` if that is above 0. */
void peak_add_cpus(const struct host_claims *host, double hertz, struct document *document);

/* Adds the table `architectures`. */
void peak_list_architectures(struct document *document);
