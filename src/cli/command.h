/* What a command is. invoke.c does all that they share: the common options, the early checks,
 * printing and saving the document, and the exit status. */
#pragma once

#include <argp.h>
#include <stdbool.h>

#include "base/error.h"
#include "cli/output.h"
#include "platform/host/device_choice.h"
#include "result/document.h"

enum command_status {
	STATUS_DONE = 0,
	STATUS_FOUND = 1, /* a violation or a regression */
	STATUS_BAD_INPUT = 2,
	STATUS_IMPOSSIBLE = 3,
	STATUS_OUR_FAILURE = 125, /* stands for 2 and 3 when there is a program */
	STATUS_CANNOT_EXECUTE = 126,
	STATUS_NOT_FOUND = 127,
};

enum command_flag {
	COMMAND_TAKES_DEVICE = 1 << 0,	/* has -d */
	COMMAND_TAKES_PROGRAM = 1 << 1, /* after `--`, or from the first word its parser declines */
	COMMAND_X86_ONLY = 1 << 2,
};

struct invocation {
	struct document *document;
	struct device_choice devices;
	struct output output;

	char **program;	    /* its argv, or NULL */
	char *program_path; /* found and executable */

	int status;   /* to exit with if run() returns 0: the program's, or STATUS_FOUND */
	bool printed; /* run() has shown the result itself; only the -o files remain */
};

struct command {
	const char *name;
	const char *summary;
	unsigned flags;

	/* Its parser's input is `options_bytes` of zeroes. -o, -d, --force, --format and
	 * --details are taken. */
	const struct argp *argp;
	size_t options_bytes;

	/* Fills call->document. Returns 0, or a negative errno with `err` set: see base/error.h.
	 * After -ECANCELED, which says that the program was cut short, call->status still holds. */
	int (*run)(struct invocation *call, void *options, struct error *err);

	/* Frees what the parser allocated, even if `run` was never reached. May be NULL. */
	void (*release)(void *options);
};

/* Another tool's interface, reached by `hwassay as NAME` or a link of that name. */
struct imitation {
	const char *name;
	int (*main)(int argc, char **argv);
};

/* Both end with NULL. */
extern const struct command *const commands[];
extern const struct imitation *const imitations[];

/* Runs a command from its arguments, argv[1] being its name. Returns the exit status. */
int command_invoke(const struct command *command, int argc, char **argv);

/* For argp parsers, instead of argp_error(): prints one line, and returns the code to fail with. */
error_t command_bad_usage(const char *format, ...) __attribute__((format(printf, 1, 2)));
