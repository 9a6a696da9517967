/* hwassay info: what the CPUs and OpenCL devices claim. */
#include <errno.h>

#include "base/text.h"
#include "claims/dump/dump.h"
#include "claims/overview.h"
#include "claims/record.h"
#include "cli/claims_options.h"

enum { OPTION_KERNEL = 0x100 };

struct info_options {
	struct claims_source source;
	bool shows_all;
};

static error_t parse_info(int key, char *arg, struct argp_state *state)
{
	struct info_options *options = state->input;

	(void)arg;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->source;
		return 0;
	case OPTION_KERNEL:
		options->source.ask.builds_kernel = true;
		options->shows_all = true;
		return 0;
	case 'a':
		options->shows_all = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int describe(const struct claims *claims, const struct invocation *call, const char *path,
		    struct error *err)
{
	bool wants_cpu = device_choice_has_cpu(&call->devices);
	bool has_cpu = false;

	if (wants_cpu && !path)
		host_describe(&claims->host, call->document);
	if (wants_cpu && claims->saved)
		has_cpu = host_copy_description(claims->saved, call->document);
	else if (wants_cpu && text_equal(claims->inventory.dump_format, DUMP_FORMAT_RESULT))
		document_add_remark(call->document, FINDING_NOTE, "result-damaged",
				    "The result is cut off or damaged, so its CPUs are left out; "
				    "'hwassay show' says where.");
	if (path && !has_cpu && !claims->inventory.platform_count)
		return error_set(err, EBADMSG,
				 "'%s' holds no claims; save them with hwassay info -o FILE.json",
				 path);
	overview_describe(&claims->inventory, &call->devices, call->document);
	record_inventory(&claims->inventory, &call->devices, call->document);
	ask_report_problems(&claims->inventory, FINDING_WARNING, call->document);
	return 0;
}

static int run_info(struct invocation *call, void *input, struct error *err)
{
	const struct info_options *options = input;
	bool is_cpu_only = call->devices.given && call->devices.kind == DEVICE_CPU;
	struct claims claims;
	int rc = claims_load(&options->source, &call->devices,
			     is_cpu_only ? CLAIMS_WITHOUT_OPENCL : 0, call->document, &claims, err);

	if (rc >= 0)
		rc = describe(&claims, call, options->source.path, err);
	if (rc >= 0 && options->shows_all)
		overview_list_claims(&claims.inventory, &call->devices, call->document);
	if (rc >= 0 && options->source.path)
		document_set_title(call->document, "Claims in %s, %s", options->source.path,
				   claims.inventory.dump_format);
	claims_release(&claims);
	return rc;
}

static const struct argp info_argp = {
	.options =
		(const struct argp_option[]){
			{ "all", 'a', NULL, 0, "Print every property, not just the overview", 0 },
			{ "kernel", OPTION_KERNEL, NULL, 0,
			  "As --all, and build a kernel on each device to ask for its work-group "
			  "multiple",
			  0 },
			{ 0 },
		},
	.parser = parse_info,
	.children = (const struct argp_child[]){ { .argp = &claims_argp }, { 0 } },
	.args_doc = "[FILE]",
	.doc = "Show what the CPUs and OpenCL devices of this machine claim, or those in FILE: the "
	       "output of clinfo in any of its formats, or a saved result. FILE may be - for "
	       "standard "
	       "input.\v"
	       "Examples:\n"
	       "  hwassay info\n"
	       "  hwassay info --all -d 0:0\n"
	       "  hwassay info -o machine.json\n"
	       "  hwassay info bug-report.txt",
};

const struct command info_command = {
	.name = "info",
	.summary = "Show what the CPUs and OpenCL devices claim",
	.flags = COMMAND_TAKES_DEVICE,
	.argp = &info_argp,
	.options_bytes = sizeof(struct info_options),
	.run = run_info,
};
