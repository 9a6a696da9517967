#include "cli/stat/translate.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "cli/second_run.h"
#include "verdict/advice.h"
#include "verdict/native_time.h"
#include "verdict/traffic.h"

#define SMALLEST_CACHE_BYTES (16ULL << 10)
#define LARGEST_CACHE_BYTES (16ULL << 30)

enum {
	OPTION_MIX = 0x6300,
	OPTION_LOOPS,
	OPTION_CACHE,
	OPTION_UNSAMPLED,
	OPTION_EXPECT,
	OPTION_NATIVE_TIME,
};

static const struct argp_option translator_options[] = {
	{ "mix", OPTION_MIX, NULL, 0,
	  "List the executed instructions by extension, width and mnemonic", 0 },
	{ "loops", OPTION_LOOPS, NULL, 0,
	  "List the hottest loops, and say which are not vectorised", 0 },
	{ "cache", OPTION_CACHE, "SIZES", 0,
	  "Model these caches instead of this machine's: L2=1MiB,L3=16MiB. L1= adds the L1 model",
	  0 },
	{ "unsampled", OPTION_UNSAMPLED, NULL, 0,
	  "Model every cache line: much slower, but it sees power-of-two conflict misses", 0 },
	{ "expect", OPTION_EXPECT, "SIZE", 0, "Explain why the DRAM traffic is not SIZE", 0 },
	{ "native-time", OPTION_NATIVE_TIME, NULL, 0,
	  "Run the program natively first, for its true time and rates. Its side effects repeat",
	  0 },
	{ 0 },
};

static int parse_cache(char *setting, struct translate_options *options, struct error *err)
{
	const char *name = text_trim(strsep(&setting, "=:"));
	uint64_t size_bytes;
	int rc;

	if (!setting || strlen(name) != 2 || strncasecmp(name, "L", 1) != 0 ||
	    !strchr("123", name[1]))
		return error_set(err, EINVAL,
				 "--cache takes levels and sizes, as in L2=1MiB,L3=16MiB");
	rc = unit_parse_size(setting, &size_bytes, err);
	if (rc < 0)
		return rc;
	if (size_bytes < SMALLEST_CACHE_BYTES || size_bytes > LARGEST_CACHE_BYTES)
		return error_set(err, EINVAL, "a modelled cache takes 16 KiB to 16 GiB, not '%s'",
				 setting);
	options->cache_bytes[name[1] - '1'] = size_bytes;
	if (name[1] == '1')
		options->model = TRANSLATE_MODEL_ALL;
	return 0;
}

static int parse_caches(const char *text, struct translate_options *options, struct error *err)
{
	char *copy = text_copy(text);
	int rc = 0;

	for (char *rest = copy; rest && rc == 0;)
		rc = parse_cache(strsep(&rest, ","), options, err);
	free(copy);
	return rc;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct stat_translate_options *options = state->input;
	struct error err;
	int rc = 0;

	if (key < OPTION_MIX || key > OPTION_NATIVE_TIME)
		return ARGP_ERR_UNKNOWN;
	options->own_option = translator_options[key - OPTION_MIX].name;
	options->count.translate.mix |= key == OPTION_MIX;
	options->count.translate.loops |= key == OPTION_LOOPS;
	options->count.translate.unsampled |= key == OPTION_UNSAMPLED;
	options->count.native_time |= key == OPTION_NATIVE_TIME;
	if (key >= OPTION_CACHE && key <= OPTION_EXPECT && !options->count.translate.model)
		options->count.translate.model = TRANSLATE_MODEL_MEMORY;
	if (key == OPTION_CACHE)
		rc = parse_caches(arg, &options->count.translate, &err);
	if (key == OPTION_EXPECT)
		rc = unit_parse_size(arg, &options->expected_bytes, &err);
	if (key == OPTION_EXPECT && rc == 0 && !options->expected_bytes)
		rc = error_set(&err, EINVAL, "--expect takes a size above zero");
	return rc < 0 ? command_bad_usage("%s", err.message) : 0;
}

const struct argp stat_translate_argp = { .options = translator_options, .parser = parse_option };

static void explain(const struct counts *counts, uint64_t expected_bytes, struct document *document)
{
	native_time_add_rates(document);
	if (expected_bytes)
		traffic_explain(counts, expected_bytes, document);
	advice_warn_of_devices(counts, document);
}

int stat_translate(struct invocation *call, const struct stat_translate_options *options,
		   struct error *err)
{
	struct counts counts = { .symbols = symbols_new() };
	struct count_request request = options->count;
	struct process_end end = { 0 };
	int rc = request.native_time ?
			 second_run_announce(call->program, request.repeats, true, err) :
			 0;

	counts.needs_no_loops = !request.translate.loops;
	counts.needs_few_rows = !request.native_time && !call->output.file_count &&
				!call->output.format && !call->output.details;
	request.counts = &counts;
	if (rc == 0)
		rc = count_program(&request, call->document, &end, err);
	call->status = end.status;
	if (rc == 0)
		explain(&counts, options->expected_bytes, call->document);
	counts_release(&counts);
	symbols_free(counts.symbols);
	return rc;
}
