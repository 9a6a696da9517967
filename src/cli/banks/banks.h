/* What the parts of `hwassay banks` share. */
#pragma once

#include "cli/command.h"
#include "cli/count_budget.h"
#include "usage/banks/index.h"

struct banks_options {
	struct bank_index_request index;
	const char *type;
	const char *architectures; /* NULL if --arch was not given */
	bool list;
	bool measure;
	bool discover;
	uint64_t random_count;
	uint64_t seed;

	const char *kernel;
	uint64_t global[3]; /* zeroes if it was not given */
	struct bank_words arguments;
	struct bank_words include_folders;
	const char *standard;
	const char *patch_path;
	uint64_t sampled_groups;
	uint64_t sampled_launches;
	double timeout_seconds;
	struct count_budget budget;

	unsigned long given; /* a bit for each option of banks.c's table */
};

/* --measure and --discover. */
int banks_run_on_devices(struct invocation *call, const struct banks_options *options,
			 struct error *err);

/* A program, or a file of kernels. */
int banks_run_kernels(struct invocation *call, const struct banks_options *options,
		      struct error *err);
