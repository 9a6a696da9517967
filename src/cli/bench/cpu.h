/* The CPU half of `bench`: turns what the user typed into a study of limits/cpu/, and runs it. */
#pragma once

#include <stdint.h>

#include "result/document.h"

/* As typed. NULL or 0 for what was not given. */
struct bench_options {
	const char *test;
	const char *kernel; /* the word after a test that takes one */
	const char *precision;
	const char *isa;
	const char *stores;
	const char *cpus;
	uint64_t threads;
	uint64_t size_bytes;
	bool list;
};

bool bench_cpu_knows(const char *test);

/* The known test or kernel that `typed` is a slip of, or NULL. */
const char *bench_cpu_nearest(const char *typed);

int bench_cpu(const struct bench_options *options, struct document *document, struct error *err);

/* Tables of the tests, the kernels, and the instruction sets of this CPU. */
void bench_cpu_list(struct document *document);
