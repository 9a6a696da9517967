#include "base/preload.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

int preload_find(const char *companion, char **path, struct error *err)
{
	int rc = file_companion_path(companion, path, err);

	if (rc < 0 || !strpbrk(*path, ":;"))
		return rc;
	rc = error_set(err, ENOTSUP,
		       "cannot preload '%s': the dynamic loader takes no path with a colon or a "
		       "semicolon; move hwassay to another folder",
		       *path);
	free(*path);
	*path = NULL;
	return rc;
}

static void set_list(const char *variable, const char *first, const char *second)
{
	char *list = text_format("%s%s%s", first, *first && *second ? ":" : "", second);

	setenv(variable, list, true);
	free(list);
}

void preload_append_to_list(const char *variable, const char *item)
{
	set_list(variable, getenv(variable) ?: "", item);
}

void preload_add(const char *path)
{
	/* A space ends an entry of LD_PRELOAD, but not one of LD_LIBRARY_PATH (ld.so(8)). */
	if (strchr(path, ' ')) {
		const char *name = basename(path);
		char *folder = text_format("%.*s", (int)(name - 1 - path), path);

		preload_append_to_list("LD_LIBRARY_PATH", folder);
		free(folder);
		path = name;
	}
	/* A sanitizer's runtime insists on coming first: in the list, or else by this option. */
	preload_append_to_list("LD_PRELOAD", path);
	set_list("ASAN_OPTIONS", "verify_asan_link_order=0", getenv("ASAN_OPTIONS") ?: "");
}
