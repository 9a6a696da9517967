/* hwassay doctor: tries each capability, and gives the cause and remedy for each that is missing.
 */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/doctor/probes.h"
#include "platform/opencl/devices.h"

static const struct column columns[] = {
	{ .name = "capability", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "subject", .role = COLUMN_KEY, .type = TYPE_TEXT },
	{ .name = "works", .role = COLUMN_VALUE, .type = TYPE_BOOL },
	{ .name = "serves", .role = COLUMN_LABEL, .type = TYPE_TEXT },
	{ .name = "detail", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
	{ .name = "remedy", .role = COLUMN_LABEL, .type = TYPE_TEXT, .detail = true },
};

struct outcome {
	const char *capability;
	const char *subject;
	const char *serves;
	bool works;
	const char *detail;
	const char *remedy;
};

static void add_outcome(struct document *document, const struct outcome *outcome)
{
	struct row *row = table_add_row(document_add_table(document, "capabilities", "Capabilities",
							   columns, ARRAY_LENGTH(columns)));

	row_set_text(row, "capability", outcome->capability);
	row_set_text(row, "subject", outcome->subject);
	row_set_bool(row, "works", outcome->works);
	row_set_text(row, "serves", outcome->serves);
	row_set_text(row, "detail", outcome->detail);
	row_set_text(row, "remedy", outcome->remedy);
	if (!outcome->works)
		document_add_finding(document, &(struct finding){ .id = "capability-missing",
								  .level = FINDING_WARNING,
								  .subject = outcome->capability,
								  .message = outcome->detail,
								  .remedy = outcome->remedy });
}

/* Returns whether it works. */
static bool try_probe(const struct doctor_probe *probe, struct document *document)
{
	struct outcome outcome = { .capability = probe->name, .serves = probe->serves };
	struct error err = { "" };
	char *remedy;

	progress_step(0, 0, "trying %s", probe->name);
	outcome.works = probe->run(&err) >= 0;
	outcome.detail = outcome.works ? NULL : err.message;
	/* By convention a message gives its remedy after a semicolon. */
	remedy = outcome.works ? NULL : strstr(err.message, "; ");
	if (remedy) {
		*remedy = '\0';
		outcome.remedy = remedy + 2;
	}
	add_outcome(document, &outcome);
	return outcome.works;
}

static void add_platform(const struct opencl_platform *platform, struct document *document)
{
	struct outcome outcome = { .capability = "opencl", .works = true };

	outcome.detail = platform->driver->library;
	outcome.serves = "info, check, -d";
	for (size_t i = 0; i < platform->device_count; i++) {
		char *name = text_format("%s %s", platform->devices[i].id,
					 platform->devices[i].facts.identity.name);

		outcome.subject = name;
		add_outcome(document, &outcome);
		free(name);
	}
}

static int try_opencl(struct document *document, struct error *err)
{
	struct opencl_list list;
	int rc;

	progress_step(0, 0, "asking the OpenCL drivers");
	rc = opencl_list_devices(NULL, &list, err);
	if (rc < 0)
		return rc;
	for (size_t i = 0; i < list.platform_count; i++)
		add_platform(&list.platforms[i], document);
	for (size_t i = 0; i < list.drivers.problem_count; i++) {
		const struct opencl_problem *problem = &list.drivers.problems[i];
		char *subject = text_format("%s%s%s", problem->subject ? problem->subject : "",
					    problem->subject ? ": " : "", problem->id);
		char *detail = text_format("%s%s%s", problem->subject ? problem->subject : "",
					   problem->subject ? ": " : "", problem->message);

		add_outcome(document, &(struct outcome){ "opencl", subject, "info, check, -d",
							 false, detail, problem->remedy });
		free(detail);
		free(subject);
	}
	opencl_list_release(&list);
	return 0;
}

static int run_doctor(struct invocation *call, void *options, struct error *err)
{
	bool works = true;

	(void)options;
	document_set_title(call->document, "What works on %s",
			   json_string_value(json_object_get(call->document->run, "host")));
	for (const struct doctor_probe *probe = doctor_probes; probe->name; probe++)
		if (works || !probe->needs_previous)
			works = try_probe(probe, call->document);
	return try_opencl(call->document, err);
}

static const struct argp doctor_argp = {
	.doc = "Try each thing that hwassay uses on this machine, and give the cause and the "
	       "remedy "
	       "for each that is missing. It changes nothing, and its status is 0 either way.\v"
	       "Examples:\n"
	       "  hwassay doctor\n"
	       "  hwassay doctor --details -o doctor.md",
};

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Say what works on this machine, and the remedy for what doesn't",
	.argp = &doctor_argp,
	.run = run_doctor,
};
