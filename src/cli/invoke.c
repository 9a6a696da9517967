/* One run of a command, from its arguments to its exit status. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "assay/origin.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "platform/host/launcher.h"

enum { OPTION_FORMAT = 0x7000, OPTION_DETAILS, OPTION_FORCE };

struct parse {
	const struct command *command;
	struct invocation *call;
	void *options;
};

static int exhaustion_status = STATUS_IMPOSSIBLE;

static void exit_out_of_memory(void)
{
	fputs("hwassay: out of memory\n", stderr);
	_exit(exhaustion_status);
}

error_t command_bad_usage(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	terminal_vsay(format, args);
	va_end(args);
	return EINVAL;
}

static error_t parse_device(const char *text, struct device_choice *choice)
{
	static const char *const kinds[] = {
		[DEVICE_CPU] = "cpu",
		[DEVICE_GPU] = "gpu",
		[DEVICE_ALL] = "all",
	};
	char *copy = text_copy(text);
	char *second = copy;
	const char *first = strsep(&second, ":");
	uint64_t platform = 0;
	uint64_t device = 0;
	bool valid = second && text_parse_u64(first, &platform) == 0 &&
		     text_parse_u64(second, &device) == 0 && (platform | device) <= UINT16_MAX;

	free(copy);
	*choice = (struct device_choice){ true, DEVICE_OPENCL, platform, device };
	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
		if (strcasecmp(text, kinds[i]) == 0) {
			choice->kind = i;
			valid = true;
		}
	}
	if (valid)
		return 0;
	return command_bad_usage("unknown device '%s'; use cpu, gpu, all, or a pair like 0:0 "
				 "from 'hwassay info'",
				 text);
}

/* Called for the word just consumed. */
static error_t take_program(const struct parse *parse, struct argp_state *state)
{
	char **rest = &state->argv[state->next - 1];

	if (!(parse->command->flags & COMMAND_TAKES_PROGRAM))
		return command_bad_usage("unexpected argument '%s'; see 'hwassay %s --help'", *rest,
					 parse->command->name);
	parse->call->program = rest;
	state->next = state->argc;
	return 0;
}

static error_t parse_common(int key, char *arg, struct argp_state *state)
{
	const struct parse *parse = state->input;
	struct output *output = &parse->call->output;
	struct error err;

	switch (key) {
	case 'o':
		return output_add_file(output, arg, &err) < 0 ?
			       command_bad_usage("%s", err.message) :
			       0;
	case OPTION_FORMAT:
		return output_set_format(output, arg, &err) < 0 ?
			       command_bad_usage("%s", err.message) :
			       0;
	case OPTION_DETAILS:
		output->details = true;
		return 0;
	case OPTION_FORCE:
		output->force = true;
		return 0;
	case 'h':
		argp_state_help(state, state->out_stream, ARGP_HELP_STD_HELP);
		return 0;
	case 'd':
		return parse_device(arg, &parse->call->devices);
	case ARGP_KEY_ARG:
		return take_program(parse, state);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

/* Sees every word before the command's own parser does. */
static error_t parse_root(int key, char *arg, struct argp_state *state)
{
	struct parse *parse = state->input;

	(void)arg;
	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = parse->options;
		state->child_inputs[1] = parse;
		/* Without it argp adds "Try --help" and exits; getopt's own line is enough. */
		state->err_stream = NULL;
		return 0;
	}
	if (key == ARGP_KEY_ARG && state->quoted && parse->command->flags & COMMAND_TAKES_PROGRAM)
		return take_program(parse, state);
	return ARGP_ERR_UNKNOWN;
}

/* `arguments` starts with the name that messages and the usage line show. */
static int parse_arguments(struct parse *parse, int count, char **arguments)
{
	static const struct argp_option options[] = {
		{ "device", 'd', "DEVICE", 0, "cpu, gpu, all, or one OpenCL device as P:D", 0 },
		{ "output", 'o', "FILE", 0,
		  "Also save the result; repeatable. The suffix picks the format: .json, .csv, "
		  ".html, "
		  ".prom, .md or .txt, or for call paths .folded, .pb.gz or .speedscope.json. %h, "
		  "%p, %j and %r become the host, pid, job and rank",
		  0 },
		{ "force", OPTION_FORCE, NULL, 0,
		  "Replace an output file even if it is an input, or no result of hwassay's", 0 },
		{ "format", OPTION_FORMAT, "FORMAT", 0,
		  "Print the result as table (the default), json, csv, html, prom, md, folded, "
		  "pprof or speedscope",
		  0 },
		{ "details", OPTION_DETAILS, NULL, 0,
		  "Print every table, row and column, not just the summary", 0 },
		{ NULL, 'h', NULL, OPTION_HIDDEN, NULL, 0 },
		{ 0 },
	};
	const struct argp common = {
		.options = parse->command->flags & COMMAND_TAKES_DEVICE ? options : options + 1,
		.parser = parse_common,
	};
	const struct argp_child children[] = {
		{ .argp = parse->command->argp },
		{ .argp = &common, .header = "Common options:", .group = -2 },
		{ 0 },
	};
	const struct argp root = { .parser = parse_root, .children = children };

	return argp_parse(&root, count, arguments, ARGP_IN_ORDER, NULL, parse);
}

/* Where parsing has failed, `--` is the only sign that a caller will read our status as a
 * program's. */
static bool names_program(const struct command *command, int argc, char **argv)
{
	for (int i = 2; command->flags & COMMAND_TAKES_PROGRAM && i + 1 < argc; i++)
		if (text_equal(argv[i], "--"))
			return true;
	return false;
}

static int status_of_failure(const struct invocation *call, int rc)
{
	if (rc == -ECANCELED && call->status)
		return call->status;
	if (call->program)
		return rc == -ENOEXEC ? STATUS_CANNOT_EXECUTE : STATUS_OUR_FAILURE;
	switch (-rc) {
	case EINVAL:
	case EBADMSG:
	case EDOM:
	case ERANGE:
	case E2BIG:
	case EFBIG:
		return STATUS_BAD_INPUT;
	default:
		return STATUS_IMPOSSIBLE;
	}
}

static bool runs_here(const struct command *command)
{
#ifdef __x86_64__
	(void)command;
	return true;
#else
	return !(command->flags & COMMAND_X86_ONLY);
#endif
}

/* The files come first, so that a closed pipe can't cost them. */
static int deliver(struct invocation *call, struct error *err)
{
	int saved = output_save(&call->output, call->document, err);
	int printed = 0;

	if (!call->printed)
		printed = output_print(&call->output, call->document,
				       call->program ? stderr : stdout, err);
	return saved < 0 ? saved : printed;
}

static void record_circumstances(struct document *document)
{
	origin_record(document);
	if (launcher_rank() >= 0)
		json_object_set_new(document->run, "rank", json_integer(launcher_rank()));
	if (launcher_rank_count() > 0)
		document_set_condition_int(document, "ranks", launcher_rank_count());
	if (launcher_job())
		document_set_condition_text(document, "job", launcher_job());
}

static int start(const struct parse *parse, struct error *err)
{
	struct invocation *call = parse->call;

	if (!runs_here(parse->command))
		return error_set(err, ENOTSUP, "'%s' works only on x86-64", parse->command->name);
	if (output_claim_files(&call->output, call->program, err) < 0 ||
	    destination_spare_arguments(call->program, err) < 0)
		return -EINVAL;
	return parse->command->run(call, parse->options, err);
}

static int run(const struct parse *parse, struct error *err)
{
	struct invocation *call = parse->call;
	int rc;

	if (call->program) {
		exhaustion_status = STATUS_OUR_FAILURE;
		rc = process_find(call->program[0], &call->program_path, err);
		if (rc < 0) {
			terminal_say("%s", err->message);
			return rc == -ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
		}
	}
	record_circumstances(call->document);
	terminal_show_progress();
	rc = start(parse, err);
	if (rc >= 0)
		rc = deliver(call, err);
	if (rc >= 0)
		return call->status;
	terminal_say("%s", err->message);
	return status_of_failure(call, rc);
}

/* The process is about to end, and freeing a large document would take as long as making it. */
static struct document *volatile last_document;

int command_invoke(const struct command *command, int argc, char **argv)
{
	struct invocation call = { 0 };
	struct parse parse = { .command = command, .call = &call };
	struct error err = { "" };
	char *typed_name = argv[1];
	char *shown_name;
	int status;

	memory_on_exhaustion(exit_out_of_memory);
	call.document = document_new(argv);
	parse.options = memory_alloc(1, command->options_bytes + 1);
	shown_name = text_format("hwassay %s", command->name);
	argv[1] = shown_name;
	if (parse_arguments(&parse, argc - 1, argv + 1) == 0)
		status = run(&parse, &err);
	else if (call.program || names_program(command, argc, argv))
		status = STATUS_OUR_FAILURE;
	else
		status = STATUS_BAD_INPUT;
	argv[1] = typed_name;
	free(shown_name);
	if (command->release)
		command->release(parse.options);
	free(parse.options);
	free(call.program_path);
	output_release(&call.output);
	last_document = call.document;
	return status;
}
