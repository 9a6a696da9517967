/* hwassay as clinfo: its flags, and which lines they ask for. docs/clinfo.md has the differences.
 */
#include "cli/compat/clinfo.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "claims/ask/ask.h"
#include "claims/rules/condition.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "config.h"

#define KERNEL_MULTIPLE "CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE"

/* Parsing goes on. */
#define NO_STATUS (-1)

enum { OPTION_HUMAN = 0x100, OPTION_RAW, OPTION_JSON, OPTION_PROP, OPTION_TIMEOUT, OPTION_IGNORED };

static const struct option long_options[] = {
	{ "all-props", no_argument, NULL, 'a' },
	{ "always-all-props", no_argument, NULL, 'A' },
	{ "human", no_argument, NULL, OPTION_HUMAN },
	{ "raw", no_argument, NULL, OPTION_RAW },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "offline", no_argument, NULL, OPTION_IGNORED },
	{ "null-platform", no_argument, NULL, OPTION_IGNORED },
	{ "list", no_argument, NULL, 'l' },
	{ "prop", required_argument, NULL, OPTION_PROP },
	{ "device", required_argument, NULL, 'd' },
	{ "timeout", required_argument, NULL, OPTION_TIMEOUT },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'v' },
	{ 0 },
};

static const char usage[] =
	"Usage: hwassay as clinfo [OPTION...]\n"
	"Print the properties of the OpenCL platforms and devices as clinfo does.\n\n"
	"  --human, --raw, --json   The format; --human is the default\n"
	"  -l, --list               Only the names of platforms and devices\n"
	"  --prop NAME              Only the properties whose name holds NAME; repeatable\n"
	"  -d, --device P:D         Only this device; repeatable\n"
	"  -a, --all-props          Ask every query, and print those that are answered\n"
	"  -A, --always-all-props   Ask every query, and print the refusals too\n"
	"  --timeout TIME           Give up on a driver that spends this long in one call\n"
	"  -h, --help, -v, --version\n\n"
	"Examples:\n"
	"  hwassay as clinfo -l\n"
	"  hwassay as clinfo --prop MAX_COMPUTE_UNITS -d 0:0\n";

bool clinfo_selects(const struct clinfo_request *request, const struct claimant *claimant)
{
	for (size_t i = 0; i < request->device_count; i++)
		if (inventory_is_chosen(&request->devices[i], claimant))
			return true;
	return !request->device_count;
}

static bool wants(const struct clinfo_request *request, const struct property *property)
{
	for (size_t i = 0; i < request->property_count; i++)
		if (strstr(property->name, request->properties[i]))
			return true;
	return !request->property_count;
}

static const struct claim_trial *failed_build(const struct claimant *claimant,
					      const struct property *property)
{
	for (size_t i = 0; text_equal(property->name, KERNEL_MULTIPLE) && i < claimant->trial_count;
	     i++)
		if (text_equal(claimant->trials[i].rule, "compiler-works") &&
		    claimant->trials[i].held != TRUTH_YES)
			return &claimant->trials[i];
	return NULL;
}

bool clinfo_shows(const struct clinfo_request *request, const struct claimant *claimant,
		  const struct property *property)
{
	const char *condition = *property->shown ? property->shown : property->asked;
	enum claim_state state = claimant->claims[property->index].state;

	if (!wants(request, property) || text_equal(property->name, "DEVICES") ||
	    text_equal(condition, "never"))
		return false;
	if (request->lists_only)
		return state && (text_equal(property->name, "CL_DEVICE_NAME") ||
				 text_equal(property->name, "CL_PLATFORM_NAME"));
	if (state == CLAIM_ABSENT)
		return failed_build(claimant, property);
	if (state == CLAIM_REFUSED && property->is_loose)
		return request->reach == CLINFO_EVERY;
	return request->reach == CLINFO_EVERY ||
	       (request->reach == CLINFO_ANSWERED && state == CLAIM_ANSWERED) ||
	       condition_holds(condition, claimant, property) != TRUTH_NO;
}

char *clinfo_failure(const struct claimant *claimant, const struct property *property)
{
	const struct claim *claim = &claimant->claims[property->index];
	const struct claim_trial *build = failed_build(claimant, property);

	if (claim->state == CLAIM_REFUSED)
		return text_format("<hwassay: get %s : error %d>", property->name, claim->status);
	if (claim->state == CLAIM_ABSENT)
		return text_format("<hwassay: %s>", build ? build->found : "no answer");
	return NULL;
}

static void add_property(struct clinfo_request *request, const char *word)
{
	char *name = text_copy(word);

	for (char *c = name; *c; c++)
		*c = (char)(*c == '-' ? '_' : toupper((unsigned char)*c));
	*ARRAY_APPEND(request->properties, request->property_count) = name;
}

static int add_device(struct clinfo_request *request, const char *word)
{
	struct device_choice choice = { .given = true, .kind = DEVICE_OPENCL };
	char *end;

	choice.platform = strtoul(word, &end, 10);
	if (isdigit((unsigned char)*word) && *end == ':' && isdigit((unsigned char)end[1])) {
		choice.device = strtoul(end + 1, &end, 10);
		*ARRAY_APPEND(request->devices, request->device_count) = choice;
		if (!*end)
			return NO_STATUS;
	}
	terminal_say("invalid device specification '%s'; use a pair like 0:0", word);
	return STATUS_BAD_INPUT;
}

static int take_option(int key, const char *word, struct clinfo_request *request,
		       struct ask_options *ask)
{
	struct error err;

	switch (key) {
	case 'a':
	case 'A':
		request->reach = key == 'a' ? CLINFO_ANSWERED : CLINFO_EVERY;
		ask->every_query = true;
		break;
	case OPTION_HUMAN:
	case OPTION_RAW:
	case OPTION_JSON:
		request->mode = CLINFO_HUMAN + (key - OPTION_HUMAN);
		break;
	case 'l':
		request->lists_only = true;
		break;
	case OPTION_PROP:
		add_property(request, optarg);
		break;
	case 'd':
		return add_device(request, optarg);
	case OPTION_TIMEOUT:
		if (unit_parse_duration(optarg, &ask->patience_seconds, &err) >= 0)
			break;
		terminal_say("--timeout: %s", err.message);
		return STATUS_BAD_INPUT;
	case 'h':
		fputs(usage, stdout);
		return STATUS_DONE;
	case 'v':
		puts("clinfo version 3.0.25.02.14 (hwassay " HWASSAY_VERSION ")");
		return STATUS_DONE;
	case ':':
		terminal_say("%s needs a value", word);
		return STATUS_BAD_INPUT;
	default:
		if (text_equal(word, "-?"))
			return take_option('h', word, request, ask);
		terminal_say("ignoring %s command-line parameter %s",
			     key == OPTION_IGNORED ? "unsupported" : "unknown", word);
	}
	return NO_STATUS;
}

/* As clinfo does, succeeds with no platform at all; unlike it, says why on standard error. */
static int list(struct clinfo_request *request, struct ask_options *ask)
{
	struct inventory inventory;
	struct error err;

	if (request->property_count && request->mode == CLINFO_HUMAN)
		request->mode = CLINFO_RAW;
	ask->builds_kernel = !request->lists_only && wants(request, property_find(KERNEL_MULTIPLE));
	if (ask_drivers(ask, &inventory, &err) < 0) {
		terminal_say("%s", err.message);
		return STATUS_IMPOSSIBLE;
	}
	for (size_t i = 0; i < inventory.list.drivers.problem_count; i++) {
		const struct opencl_problem *problem = &inventory.list.drivers.problems[i];

		terminal_say("%s%s%s", problem->message, problem->remedy ? ". " : "",
			     problem->remedy ?: "");
	}
	for (size_t i = 0; i < request->device_count; i++)
		if (inventory.platform_count &&
		    inventory_check_choice(&inventory, &request->devices[i], &err) < 0)
			terminal_say("%s", err.message);
	if (request->mode == CLINFO_JSON)
		clinfo_print_json(request, &inventory);
	else
		clinfo_print_lines(request, &inventory);
	inventory_release(&inventory);
	if (fflush(stdout) == 0 && !ferror(stdout))
		return STATUS_DONE;
	terminal_say("cannot print the result: %s", strerror(errno));
	return STATUS_IMPOSSIBLE;
}

static int clinfo_main(int argc, char **argv)
{
	struct clinfo_request request = { 0 };
	struct ask_options ask = { 0 };
	int status = NO_STATUS;
	int key;

	while (status == NO_STATUS &&
	       (key = getopt_long(argc, argv, "-:aAld:hv", long_options, NULL)) != -1)
		status = take_option(key, argv[optind - 1], &request, &ask);
	if (status == NO_STATUS)
		status = list(&request, &ask);
	for (size_t i = 0; i < request.property_count; i++)
		free(request.properties[i]);
	free(request.properties);
	free(request.devices);
	return status;
}

const struct imitation clinfo_imitation = { "clinfo", clinfo_main };
