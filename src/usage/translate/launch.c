#include "usage/translate/launch.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "usage/translate/kernel.h"

#define VARIABLE "HWASSAY_LAUNCH="
#define VARIABLE_BYTES (PATH_MAX + 128)
#define DISGUISE '\x01' /* replaces a name's first letter */

static const char *const loader_prefixes[] = { "LD_", "GLIBC_", "MALLOC_" };

static const char *loader_prefix(const char *setting, bool disguised)
{
	for (size_t i = 0; i < ARRAY_LENGTH(loader_prefixes); i++) {
		const char *prefix = loader_prefixes[i];
		const char *rest = prefix + 1;

		if (setting[0] == (disguised ? DISGUISE : prefix[0]) &&
		    strncmp(setting + 1, rest, strlen(rest)) == 0)
			return prefix;
	}
	return NULL;
}

static size_t list_length(char *const *list)
{
	size_t length = 0;

	while (list && list[length])
		length++;
	return length;
}

/* Returns the word after the list's NULL. */
static const char **add_arguments(const char **next, const struct launch_request *launch,
				  const struct program_file *program, char *const *argv)
{
	size_t count = list_length(argv);

	for (size_t i = program->script_count; i-- > 0;) {
		*next++ = program->scripts[i].interpreter;
		if (program->scripts[i].argument)
			*next++ = program->scripts[i].argument;
	}
	if (program->script_count)
		*next++ = launch->path;
	for (size_t i = program->script_count ? 1 : 0; i < count; i++)
		*next++ = argv[i];
	return next + 1;
}

int launch_exec(const struct session *session, const struct launch_request *launch,
		const struct program_file *program, char *const *argv, char *const *envp,
		struct launch_scratch *scratch)
{
	size_t settings = list_length(envp);
	size_t words =
		list_length(argv) + 2 * PROGRAM_MAX_SCRIPTS + settings + LAUNCH_ADDITIONS + 3;
	size_t size_bytes = words * sizeof(char *) + VARIABLE_BYTES;
	const char **arguments;
	const char **environment;
	char *text;
	int rc;

	for (size_t i = 0; i < settings; i++)
		if (loader_prefix(envp[i], false))
			size_bytes += strlen(envp[i]) + 1;
	arguments = kernel_pages(size_bytes);
	if (!arguments)
		return -ENOMEM;
	*scratch = (struct launch_scratch){ arguments, size_bytes };
	environment = add_arguments(arguments, launch, program, argv);
	text = (char *)(arguments + words);
	for (size_t i = 0; i < settings; i++) {
		environment[i] = envp[i];
		if (loader_prefix(envp[i], false)) {
			char *copy = text;

			text = stpcpy(copy, envp[i]) + 1;
			copy[0] = DISGUISE;
			environment[i] = copy;
		}
	}
	snprintf(text, VARIABLE_BYTES, VARIABLE "%d:%d:%d:%d:%" PRIu64 ":%s", launch->segment,
		 launch->memory_fd, launch->program_fd, launch->previous_image, launch->signal_mask,
		 launch->path);
	environment[settings] = session->library_path;
	environment[settings + 1] = text;

	rc = kernel(SYS_execve, session->translator_path, arguments, environment);
	kernel(SYS_munmap, arguments, size_bytes);
	scratch->start = NULL;
	return rc;
}

char **launch_receive(char **envp, struct launch_request *launch)
{
	size_t count = list_length(envp);
	char *field;

	if (count < LAUNCH_ADDITIONS || strncmp(envp[count - 1], VARIABLE, strlen(VARIABLE)) != 0)
		return NULL;
	field = envp[count - 1] + strlen(VARIABLE);
	launch->segment = strtol(field, &field, 10);
	launch->memory_fd = strtol(field + 1, &field, 10);
	launch->program_fd = strtol(field + 1, &field, 10);
	launch->previous_image = strtol(field + 1, &field, 10);
	launch->signal_mask = strtoull(field + 1, &field, 10);
	snprintf(launch->path, sizeof(launch->path), "%s", field + 1);

	count -= LAUNCH_ADDITIONS;
	for (size_t i = 0; i < count; i++) {
		const char *prefix = loader_prefix(envp[i], true);

		if (prefix)
			envp[i][0] = prefix[0];
	}
	for (size_t i = count; envp[i]; i++)
		memset(envp[i], 0, strlen(envp[i]));
	return envp + count;
}
