/* The options of `hwassay banks`, and the jobs that each goes with. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/banks/banks.h"
#include "cli/option_value.h"
#include "usage/banks/scope.h"

enum { LIMIT_ACCESS_BYTES = 128, LIMIT_RANDOM = 100000, LIMIT_LAUNCHES = 4096 };

enum {
	OPTION_ARCH = 0x100,
	OPTION_LIST,
	OPTION_OP,
	OPTION_BYTES,
	OPTION_TYPE,
	OPTION_ARRAY,
	OPTION_GROUP,
	OPTION_WHEN,
	OPTION_OFFSET,
	OPTION_KERNEL,
	OPTION_GLOBAL,
	OPTION_ARG,
	OPTION_STD,
	OPTION_SAMPLE,
	OPTION_LAUNCHES,
	OPTION_TIMEOUT,
	OPTION_PATCH,
	OPTION_MEASURE,
	OPTION_RANDOM,
	OPTION_SEED,
	OPTION_DISCOVER,
};

static const struct argp_option option_list[] = {
	{ "arch", OPTION_ARCH, "NAME", 0,
	  "The GPU, by family, chip or card: hopper, gfx942, 'RTX 4090'. Also a comma-separated "
	  "list, or all",
	  0 },
	{ "list", OPTION_LIST, NULL, 0, "List the architectures and their rules", 0 },
	{ "group", OPTION_GROUP, "SHAPE", 0,
	  "The work-group: 256, 32x8. For an index, one wave by default", 0 },
	{ "define", 'D', "NAME=VALUE", 0,
	  "Define a name or a macro, as a compiler does; repeatable. For an index, "
	  "NAME=FIRST..LAST is a loop",
	  0 },
	{ NULL, 0, NULL, 0, "For an index over lid, lx, ly and lz:", 1 },
	{ "op", OPTION_OP, "OP", 0,
	  "load (the default), store or atomic; or write it before the index", 0 },
	{ "bytes", OPTION_BYTES, "N", 0,
	  "Bytes that each lane accesses; 4, or the array's element, by default", 0 },
	{ "type", OPTION_TYPE, "TYPE", 0, "The type that each lane accesses: half, float4", 0 },
	{ "array", OPTION_ARRAY, "DECLARATION", 0,
	  "The array, as in 'float tile[32][32]'; repeatable", 0 },
	{ "when", OPTION_WHEN, "CONDITION", 0, "Lanes for which this is false are idle", 0 },
	{ "offset", OPTION_OFFSET, "SIZE", 0, "Where the array starts in local memory", 0 },
	{ NULL, 0, NULL, 0, "For a program or a file of kernels:", 2 },
	{ "kernel", OPTION_KERNEL, "NAME", 0, "Analyse only this kernel", 0 },
	{ "sample", OPTION_SAMPLE, "N", 0,
	  "Work-groups to replay of a launch, or all; 8 by default", 0 },
	{ "launches", OPTION_LAUNCHES, "N", 0,
	  "Different launches to replay of a kernel; 8 by default", 0 },
	{ "timeout", OPTION_TIMEOUT, "TIME", 0,
	  "The longest that one kernel's replay may take; 30s by default", 0 },
	{ "patch", OPTION_PATCH, "FILE", 0, "Save the verified fixes as a unified diff", 0 },
	{ NULL, 0, NULL, 0, "For a file of kernels:", 3 },
	{ "global", OPTION_GLOBAL, "SHAPE", 0,
	  "The work-items of the launch; one work-group by default", 0 },
	{ "arg", OPTION_ARG, "NAME=VALUE", 0,
	  "An argument; repeatable. Numbers for a value (n=1024, v=1,2), a size for a __local "
	  "pointer, and for a buffer random (the default), random:LIMIT, zero, iota or @FILE",
	  0 },
	{ "include", 'I', "FOLDER", 0, "Where to look for included files; repeatable", 0 },
	{ "std", OPTION_STD, "VERSION", 0,
	  "The OpenCL C version: CL1.2 (the default), CL2.0 or CL3.0", 0 },
	{ NULL, 0, NULL, 0, "On a device, with -d gpu or -d P:D:", 4 },
	{ "measure", OPTION_MEASURE, NULL, 0, "Time the index, beside the prediction", 0 },
	{ "random", OPTION_RANDOM, "N", 0, "Time N random patterns instead, to test the rule", 0 },
	{ "seed", OPTION_SEED, "N", 0, "Of the random patterns; 1 by default", 0 },
	{ "discover", OPTION_DISCOVER, NULL, 0, "Find the banks and lane groups by timing", 0 },
	{ 0 },
};

static unsigned jobs_of_option(int key)
{
	switch (key) {
	case OPTION_ARCH:
		return ~(unsigned)BANKS_DISCOVER;
	case OPTION_LIST:
		return BANKS_LIST;
	case OPTION_GROUP:
	case 'D':
		return BANKS_INDEX | BANKS_FILE;
	case OPTION_KERNEL:
	case OPTION_SAMPLE:
	case OPTION_TIMEOUT:
	case OPTION_PATCH:
		return BANKS_FILE | BANKS_PROGRAM;
	case OPTION_LAUNCHES:
		return BANKS_PROGRAM;
	case OPTION_GLOBAL:
	case OPTION_ARG:
	case OPTION_STD:
	case 'I':
		return BANKS_FILE;
	case OPTION_MEASURE:
		return BANKS_INDEX | BANKS_RANDOM;
	case OPTION_RANDOM:
	case OPTION_SEED:
		return BANKS_RANDOM;
	case OPTION_DISCOVER:
		return BANKS_DISCOVER;
	default:
		return BANKS_INDEX;
	}
}

const char *banks_options_foreign_to(const struct banks_options *options, enum banks_job job)
{
	for (size_t i = 0; i < ARRAY_LENGTH(option_list); i++)
		if (options->given >> i & 1 && !(jobs_of_option(option_list[i].key) & job))
			return option_list[i].name;
	return NULL;
}

static error_t parse_op(const char *text, enum bank_op *op)
{
	for (*op = BANK_LOAD; *op <= BANK_ATOMIC; ++*op)
		if (strcasecmp(text, bank_op_name(*op)) == 0)
			return 0;
	return command_bad_usage("unknown --op '%s'; use load, store or atomic", text);
}

static error_t parse_group(const char *text, uint64_t group[3])
{
	struct error err;

	if (bank_parse_shape(text, group, &err) < 0)
		return command_bad_usage("--group: %s", err.message);
	if (group[0] * group[1] * group[2] > BANK_LIMIT_GROUP)
		return command_bad_usage("--group %s has more than %d work-items", text,
					 BANK_LIMIT_GROUP);
	return 0;
}

/* Once all is parsed, since a type's size depends on the language of the index. */
static error_t apply_type(struct banks_options *options)
{
	struct bank_index_request *index = &options->index;
	unsigned bytes = bank_index_type_bytes(index, options->type);

	if (!bytes)
		return command_bad_usage("unknown --type '%s'; give its size with --bytes",
					 options->type);
	if (index->bytes && index->bytes != bytes)
		return command_bad_usage("the access can't be both %u and %u bytes wide",
					 index->bytes, bytes);
	index->bytes = bytes;
	return 0;
}

static error_t parse_offset(const char *text, uint32_t *offset_bytes)
{
	uint64_t bytes;

	if (option_value_size("--offset", text, &bytes) != 0)
		return EINVAL;
	if (bytes > BANK_LIMIT_ARRAY_BYTES)
		return command_bad_usage("--offset may be %u MiB at most, not '%s'",
					 BANK_LIMIT_ARRAY_BYTES >> 20, text);
	*offset_bytes = bytes;
	return 0;
}

static error_t add_word(struct bank_words *words, char *word)
{
	*ARRAY_APPEND(words->items, words->count) = word;
	return 0;
}

static error_t parse_index_option(int key, char *arg, struct bank_index_request *index)
{
	uint64_t number = 0;
	error_t failed;

	switch (key) {
	case ARGP_KEY_ARG:
		return add_word(&index->expressions, arg);
	case 'D':
		return add_word(&index->definitions, arg);
	case OPTION_ARRAY:
		return add_word(&index->arrays, arg);
	case OPTION_OP:
		return parse_op(arg, &index->op);
	case OPTION_GROUP:
		return parse_group(arg, index->group);
	case OPTION_WHEN:
		index->when = arg;
		return 0;
	case OPTION_BYTES:
		failed = option_value_count("--bytes", arg, 1, LIMIT_ACCESS_BYTES, &number);
		index->bytes = number;
		return failed;
	case OPTION_OFFSET:
		return parse_offset(arg, &index->offset_bytes);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static error_t parse_kernel_option(int key, char *arg, struct banks_options *options)
{
	struct error err;

	switch (key) {
	case OPTION_KERNEL:
		options->kernel = arg;
		return 0;
	case OPTION_STD:
		options->standard = arg;
		return 0;
	case OPTION_PATCH:
		options->patch_path = arg;
		return 0;
	case OPTION_ARG:
		return add_word(&options->arguments, arg);
	case 'I':
		return add_word(&options->include_folders, arg);
	case OPTION_GLOBAL:
		if (bank_parse_shape(arg, options->global, &err) < 0)
			return command_bad_usage("--global: %s", err.message);
		return 0;
	case OPTION_SAMPLE:
		options->sampled_groups = INT64_MAX;
		if (strcasecmp(arg, "all") == 0)
			return 0;
		return option_value_count("--sample", arg, 1, UINT32_MAX, &options->sampled_groups);
	case OPTION_LAUNCHES:
		return option_value_count("--launches", arg, 1, LIMIT_LAUNCHES,
					  &options->sampled_launches);
	case OPTION_TIMEOUT:
		return option_value_duration("--timeout", arg, &options->timeout_seconds);
	default:
		return parse_index_option(key, arg, &options->index);
	}
}

void banks_options_release(struct banks_options *options)
{
	free(options->index.expressions.items);
	free(options->index.arrays.items);
	free(options->index.definitions.items);
	free(options->arguments.items);
	free(options->include_folders.items);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct banks_options *options = state->input;

	for (size_t i = 0; i < ARRAY_LENGTH(option_list); i++)
		if (key && option_list[i].key == key)
			options->given |= 1UL << i;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->budget;
		*options = (struct banks_options){
			.seed = 1, .sampled_groups = 8, .sampled_launches = 8, .timeout_seconds = 30
		};
		return 0;
	case ARGP_KEY_ERROR:
		banks_options_release(options);
		return 0;
	case ARGP_KEY_END:
		return options->type ? apply_type(options) : 0;
	case OPTION_TYPE:
		options->type = text_trim(arg);
		return 0;
	case OPTION_ARCH:
		options->architectures = arg;
		return 0;
	case OPTION_LIST:
		options->list = true;
		return 0;
	case OPTION_MEASURE:
		options->measure = true;
		return 0;
	case OPTION_DISCOVER:
		options->discover = true;
		return 0;
	case OPTION_RANDOM:
		return option_value_count("--random", arg, 1, LIMIT_RANDOM, &options->random_count);
	case OPTION_SEED:
		return option_value_count("--seed", arg, 0, UINT64_MAX, &options->seed);
	default:
		return parse_kernel_option(key, arg, options);
	}
}

const struct argp banks_argp = {
	.options = option_list,
	.parser = parse_option,
	.children =
		(const struct argp_child[]){
			{ .argp = &count_budget_argp, .header = "For a CUDA program:" }, { 0 } },
	.args_doc = "INDEX...\nFILE.cl --group SHAPE\n-- PROGRAM [ARG...]\n--discover -d DEVICE",
	.doc = "Predict, explain, fix and measure bank conflicts in a GPU's local (shared) memory. "
	       "Only --measure and --discover need a GPU.\v"
	       "Examples:\n"
	       "  hwassay banks 'lid*2' --arch gcn --op store\n"
	       "  hwassay banks 'tile[lx][ly]' --array 'float tile[32][32]' --group 32x8\n"
	       "  hwassay banks --arch cdna3 -- ./my-opencl-program\n"
	       "  hwassay banks transpose.cl --group 32x8 --arg n=1024 --arch h100\n"
	       "  hwassay banks 'lid*2' --type float4 --measure -d gpu",
};
