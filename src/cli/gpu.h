/* The OpenCL halves of `bench` and `insn`. Each adds to call->document for the devices
 * that -d chose, does nothing for `-d cpu`, and returns 0 or a negative errno. */
#pragma once

#include <stdint.h>

#include "cli/command.h"

struct bench_gpu_options {
	const char *test;      /* the word after `bench`; NULL for every test */
	const char *precision; /* may be NULL */
	uint64_t size_bytes;   /* 0 to size the buffers from the device */
};

/* Whether `test` names something that bench_gpu() can run. */
bool bench_gpu_knows(const char *test);

/* Under `-d all`, a test that only CPUs have is passed over with a note. */
int bench_gpu(struct invocation *call, const struct bench_gpu_options *options, struct error *err);

/* `patterns` is NULL-terminated, or NULL for every operation. Under `-d all`, it is no failure that
 * they match none. */
int insn_gpu(struct invocation *call, char *const *patterns, bool show_code, struct error *err);
