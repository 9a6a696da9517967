#include "cli/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "platform/host/launcher.h"
#include "render/text.h"
#include "result/call_paths.h"
#include "result/privacy.h"

static int refuse_format(struct error *err, const char *problem, const char *word, bool as_suffix)
{
	char *choices = NULL;

	for (const struct render_format *format = render_formats; format->name; format++)
		text_append(&choices, "%s%s%s", choices ? ", " : "", as_suffix ? "." : "",
			    as_suffix ? format->suffix : format->name);
	error_format(err, "%s '%s'; use one of %s", problem, word, choices);
	free(choices);
	return -EINVAL;
}

int output_set_format(struct output *output, const char *name, struct error *err)
{
	output->format = render_format_find(name);
	return output->format ? 0 : refuse_format(err, "unknown format", name, false);
}

static bool append_placeholder(char **path, char letter)
{
	struct utsname system;

	switch (letter) {
	case 'h':
		uname(&system);
		text_append(path, "%s", system.nodename);
		return true;
	case 'p':
		text_append(path, "%d", getpid());
		return true;
	case 'j':
		text_append(path, "%s", launcher_job() ? launcher_job() : "0");
		return true;
	case 'r':
		text_append(path, "%ld", launcher_rank() < 0 ? 0 : launcher_rank());
		return true;
	case '%':
		text_append(path, "%%");
		return true;
	default:
		return false;
	}
}

int output_expand_path(const char *pattern, char **path, struct error *err)
{
	*path = text_copy("");
	for (const char *next = pattern; *next; next++) {
		if (*next != '%') {
			text_append(path, "%c", *next);
		} else if (!append_placeholder(path, *++next)) {
			free(*path);
			*path = NULL;
			return error_set(err, EINVAL,
					 "in '%s', %% must be followed by h, p, j, r or another %%",
					 pattern);
		}
	}
	return 0;
}

/* Nobody can make a folder named for a job ahead of it, and ranks must not race to. A failure shows
 * in the check that follows. */
static void make_folders(char *path)
{
	for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0777);
		*slash = '/';
	}
}

bool output_names_rank(const char *pattern)
{
	for (const char *at = strchr(pattern, '%'); at && at[1]; at = strchr(at + 2, '%'))
		if (at[1] == 'r' || at[1] == 'p')
			return true;
	return false;
}

int output_add_file(struct output *output, const char *pattern, struct error *err)
{
	struct output_file file = { .pattern = pattern, .format = render_format_of_path(pattern) };

	if (!file.format)
		return refuse_format(err, "no known suffix on the output file", pattern, true);
	if (output_expand_path(pattern, &file.path, err) < 0)
		return -EINVAL;
	for (size_t i = 0; i < output->file_count; i++) {
		if (text_equal(output->files[i].path, file.path)) {
			free(file.path);
			return 0;
		}
	}
	*ARRAY_APPEND(output->files, output->file_count) = file;
	return 0;
}

int output_claim_files(struct output *output, bool runs_program, struct error *err)
{
	for (size_t i = 0; i < output->file_count; i++) {
		struct output_file *file = &output->files[i];
		const struct destination_rules rules = {
			.is_ours = file->format->is_ours,
			.suffix = file->format->suffix,
			.force = output->force,
			.is_rank_specific = output_names_rank(file->pattern),
			.spares_readers = runs_program && !file->format->is_polled,
		};

		if (!text_equal(file->path, file->pattern))
			make_folders(file->path);
		if (destination_claim(file->path, &rules, &file->destination, err) < 0)
			return -EINVAL;
	}
	return 0;
}

static int check_content(const struct render_format *format, const struct document *document,
			 struct error *err)
{
	if (!format || !format->needs_call_paths || document_table(document, CALL_PATHS_TABLE))
		return 0;
	return error_set(err, EINVAL,
			 "the format %s holds call paths, and this result has none; they come from "
			 "'hwassay report' of a program",
			 format->name);
}

static int save_file(const struct output *output, const struct output_file *file,
		     const struct document *document, struct error *err)
{
	const struct render_options options = { .everything = output->details };
	size_t size_bytes;
	char *text;
	int rc = check_content(file->format, document, err);

	if (rc < 0)
		return rc;
	text = render_to_memory(file->format->write, document, &options, &size_bytes);
	rc = destination_write(file->destination, text, size_bytes, err);
	free(text);
	return rc;
}

int output_save(const struct output *output, struct document *document, struct error *err)
{
	int rc = 0;

	privacy_mask_secrets(document);
	for (size_t i = 0; i < output->file_count; i++) {
		if (check_content(output->files[i].format, document, err) < 0)
			rc = -EINVAL;
		else if (save_file(output, &output->files[i], document, err) < 0)
			rc = -EIO;
	}
	return rc;
}

void output_save_interim(const struct output *output, struct document *document)
{
	struct error ignored;

	if (output->file_count)
		privacy_mask_secrets(document);
	for (size_t i = 0; i < output->file_count; i++)
		if (!destination_is_stream(output->files[i].destination))
			save_file(output, &output->files[i], document, &ignored);
}

int output_print(const struct output *output, const struct document *document, FILE *stream,
		 struct error *err)
{
	struct render_options options = terminal_render_options(stream);
	size_t size_bytes;
	char *text;
	int rc = check_content(output->format, document, err);

	if (rc < 0)
		return rc;
	if (output->format && output->format->is_binary && isatty(fileno(stream)))
		return error_set(err, EINVAL, "the format %s is not text; write it with -o FILE.%s",
				 output->format->name, output->format->suffix);
	options.everything = output->details;
	/* In one write, so that ranks that share a stream don't interleave. */
	text = render_to_memory(output->format ? output->format->write : text_render, document,
				&options, &size_bytes);
	progress_clear();
	if (fwrite(text, 1, size_bytes, stream) != size_bytes || fflush(stream) != 0)
		rc = error_set(err, EIO, "cannot print the result: %s", strerror(errno));
	free(text);
	return rc;
}

void output_release(struct output *output)
{
	for (size_t i = 0; i < output->file_count; i++) {
		destination_release(output->files[i].destination);
		free(output->files[i].path);
	}
	free(output->files);
}
