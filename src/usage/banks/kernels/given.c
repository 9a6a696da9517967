#include "usage/banks/kernels/given.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "usage/banks/kernels/argument.h"
#include "usage/banks/kernels/options.h"

static void add_definition(struct bank_kernel *kernel, const char *definition)
{
	char *copy = text_copy(definition);
	char *value = copy;
	const char *name = text_trim(strsep(&value, "="));

	bank_kernel_add_option(kernel, "-D%s=%s", name, value ? text_trim(value) : "1");
	free(copy);
}

static int read_source(const struct bank_given *given, struct bank_kernel *kernel,
		       struct error *err)
{
	char *path = text_copy(given->path);
	size_t size_bytes = 0;
	int rc = file_read_input(given->path, BANK_LIMIT_SOURCE_BYTES, &kernel->source, &size_bytes,
				 err);

	kernel->folder = text_copy(dirname(path));
	kernel->path = text_equal(given->path, "-") ? NULL : text_copy(given->path);
	free(path);
	if (rc < 0)
		return rc;
	if (strlen(kernel->source) != size_bytes)
		return error_set(err, EINVAL,
				 "%s is a binary or in UTF-16; give OpenCL C in UTF-8, or put -- "
				 "before a program",
				 given->path);
	if (text_ends_with(given->path, ".cu") || text_ends_with(given->path, ".hip"))
		return error_set(
			err, EINVAL,
			"only OpenCL C is replayed; give the indices of %s as expressions, as in "
			"'tile[threadIdx.x][threadIdx.y]' --array 'float tile[32][32]' --group "
			"32x8",
			given->path);
	bank_options_set_version(kernel, given->version ? given->version : "CL1.2");
	bank_options_set_extensions(kernel, "cl_khr_fp16 cl_khr_fp64");
	for (size_t i = 0; i < given->definitions.count; i++)
		add_definition(kernel, given->definitions.items[i]);
	for (size_t i = 0; i < given->include_folders.count && rc == 0; i++) {
		char *folder = realpath(given->include_folders.items[i], NULL);

		if (folder)
			bank_kernel_add_option(kernel, "-I%s", folder);
		else
			rc = error_set(err, EINVAL, "-I %s: %s", given->include_folders.items[i],
				       strerror(errno));
		free(folder);
	}
	return rc;
}

static int choose_kernel(const struct bank_given *given, const struct bank_replay *listed,
			 const struct bank_signature **chosen, struct error *err)
{
	char *names = NULL;

	for (size_t i = 0; i < listed->kernel_count; i++) {
		*chosen = &listed->kernels[i];
		if (given->kernel ? text_equal(given->kernel, (*chosen)->name) :
				    listed->kernel_count == 1)
			return 0;
	}
	if (!listed->kernel_count)
		return error_set(err, EINVAL, "%s holds no kernel", given->path);
	for (size_t i = 0; i < listed->kernel_count; i++)
		text_append(&names, "%s%s", i ? ", " : "", listed->kernels[i].name);
	if (given->kernel)
		error_format(err, "%s has no kernel '%.60s', but has %s", given->path,
			     given->kernel, names);
	else
		error_format(err, "choose a kernel of %s with --kernel: %s", given->path, names);
	free(names);
	return -EINVAL;
}

static int choose_shape(const struct bank_given *given, const struct bank_signature *signature,
			struct bank_launch_shape *shape, struct error *err)
{
	const uint64_t *required = signature->required_group;

	if (!given->group[0] && !required[0])
		return error_set(err, EINVAL, "give the work-group of %s, as in --group 16x16",
				 signature->name);
	if (given->group[0] && required[0] &&
	    memcmp(given->group, required, sizeof(given->group)) != 0)
		return error_set(err, EINVAL, "%s requires --group %lux%lux%lu", signature->name,
				 required[0], required[1], required[2]);
	memcpy(shape->local, required[0] ? required : given->group, sizeof(shape->local));
	memcpy(shape->global, given->global[0] ? given->global : shape->local,
	       sizeof(shape->global));
	for (size_t i = 0; i < 3; i++) {
		if (shape->global[i] < shape->local[i])
			return error_set(err, EINVAL,
					 "--global counts work-items, and has fewer than one "
					 "work-group in dimension %zu",
					 i);
		if (i == 0 || shape->global[i] > 1)
			shape->dimensions = i + 1;
	}
	return 0;
}

/* Sets texts[i] to the value given for parameter i. */
static int match_arguments(const struct bank_words *words, const struct bank_signature *signature,
			   const char **texts, struct error *err)
{
	for (size_t i = 0; i < words->count; i++) {
		const char *word = words->items[i] + strspn(words->items[i], " \t");
		size_t length = strcspn(word, "= \t");
		const char *value = word + length + strspn(word + length, " \t");
		size_t match = 0;

		if (*value != '=')
			return error_set(err, EINVAL, "--arg takes NAME=VALUE, not '%.60s'", word);
		while (match < signature->parameter_count &&
		       (strlen(signature->parameters[match].name) != length ||
			strncmp(signature->parameters[match].name, word, length) != 0))
			match++;
		if (match == signature->parameter_count)
			return error_set(err, EINVAL, "--arg: %s has no parameter '%.*s'",
					 signature->name, (int)length, word);
		texts[match] = value + 1;
	}
	return 0;
}

static int check_missing(const struct bank_signature *signature, const char *const *texts,
			 struct error *err)
{
	char *missing = NULL;

	for (size_t i = 0; i < signature->parameter_count; i++) {
		const struct bank_parameter *parameter = &signature->parameters[i];

		if (!texts[i] && parameter->kind == BANK_PARAMETER_LOCAL)
			text_append(&missing, " --arg %s=BYTES", parameter->name);
		else if (!texts[i] && parameter->kind == BANK_PARAMETER_VALUE)
			text_append(&missing, " --arg %s=<%s>", parameter->name, parameter->type);
	}
	if (!missing)
		return 0;
	error_format(err, "%s needs%s", signature->name, missing);
	free(missing);
	return -EINVAL;
}

static int write_launch(int fd, const struct bank_launch_header *header,
			const struct bank_signature *signature, const char *const *texts,
			struct error *err)
{
	size_t count = signature->parameter_count;
	struct bank_launch_argument *arguments = memory_alloc(count + 1, sizeof(*arguments));
	int rc = 0;

	lseek(fd, (off_t)(sizeof(*header) + count * sizeof(*arguments)), SEEK_SET);
	for (size_t i = 0; i < count && rc == 0; i++) {
		rc = bank_argument_parse(&signature->parameters[i], texts[i], fd, &arguments[i],
					 err);
		if (rc < 0)
			error_prefix(err, "--arg %s", signature->parameters[i].name);
	}
	lseek(fd, 0, SEEK_SET);
	if (rc == 0 && (file_write_fd(fd, header, sizeof(*header)) < 0 ||
			file_write_fd(fd, arguments, count * sizeof(*arguments)) < 0))
		rc = error_from_errno(err, "cannot make a file in memory");
	free(arguments);
	return rc;
}

static int add_launch(const struct bank_given *given, const struct bank_signature *signature,
		      struct bank_kernel *kernel, struct error *err)
{
	struct bank_launch_header header = { LAUNCH_READY,
					     .argument_count = signature->parameter_count };
	const char **texts = memory_alloc(signature->parameter_count + 1, sizeof(*texts));
	int rc = choose_shape(given, signature, &header.shape, err);
	int fd = -1;

	if (rc == 0)
		rc = match_arguments(&given->arguments, signature, texts, err);
	if (rc == 0)
		rc = check_missing(signature, texts, err);
	if (rc == 0 && (fd = memfd_create("hwassay", MFD_CLOEXEC)) < 0)
		rc = error_from_errno(err, "cannot make a file in memory");
	if (rc == 0) {
		kernel->all_launches = 1;
		kernel->all_items = bank_launch_items(&header.shape);
		*ARRAY_APPEND(kernel->launches, kernel->launch_count) =
			(struct bank_launch){ fd, 0, 1, kernel->all_items };
		rc = write_launch(fd, &header, signature, texts, err);
	}
	free(texts);
	return rc;
}

int bank_given_kernel(const struct bank_given *given, struct bank_replayer *replayer,
		      struct bank_kernels *kernels, struct error *err)
{
	struct bank_kernel *kernel = ARRAY_APPEND(kernels->items, kernels->count);
	const struct bank_signature *signature = NULL;
	struct bank_replay listed = { 0 };
	int rc = read_source(given, kernel, err);

	if (rc == 0)
		rc = bank_replayer_list(replayer, kernel, &listed, err);
	if (rc == 0)
		rc = choose_kernel(given, &listed, &signature, err);
	if (rc == 0) {
		kernel->name = text_copy(signature->name);
		kernel->label = text_copy(signature->name);
		rc = add_launch(given, signature, kernel, err);
	}
	bank_replay_release(&listed);
	return rc;
}
