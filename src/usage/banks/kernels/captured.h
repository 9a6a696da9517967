/* Running a program with the capture library, and reading what that saved. */
#pragma once

#include "usage/banks/kernels/kernel.h"
#include "usage/run.h"

struct bank_capture_request {
	const char *path;
	char *const *argv;
	const char *kernel;			 /* the only one wanted, or NULL */
	uint64_t launches;			 /* different ones to keep of a kernel */
	const struct run_observer *gpu_observer; /* watches the same run; may be NULL */
};

/* Lists the kernels in the order of their first launches. Leaves no file behind. */
int bank_capture(const struct bank_capture_request *request, struct process_end *end,
		 struct bank_kernels *kernels, struct error *err);
