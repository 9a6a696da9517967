/* What the parts of `hwassay banks` share. */
#pragma once

#include "cli/command.h"
#include "cli/count_budget.h"
#include "usage/banks/index.h"

enum banks_job {
	BANKS_INDEX = 1 << 0,
	BANKS_FILE = 1 << 1,
	BANKS_PROGRAM = 1 << 2,
	BANKS_RANDOM = 1 << 3,
	BANKS_DISCOVER = 1 << 4,
	BANKS_LIST = 1 << 5,
};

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

	unsigned long given; /* a bit for each option of options.c's table */
};

extern const struct argp banks_argp;
void banks_options_release(struct banks_options *options);

/* The name of an option that was given but does not go with the job, or NULL. */
const char *banks_options_foreign_to(const struct banks_options *options, enum banks_job job);

/* --measure and --discover. */
int banks_run_on_devices(struct invocation *call, const struct banks_options *options,
			 struct error *err);

/* A program, or a file of kernels. */
int banks_run_kernels(struct invocation *call, const struct banks_options *options,
		      struct error *err);
