/* Folded stacks, as flame graph tools read them: a path, a space and its microseconds on each line.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "render/paths/formats.h"
#include "render/paths/stacks.h"

/* The format has no comments, so this last stack is also the sign that the file is ours. */
#define REMAINDER "[rounded off by hwassay] "

static int compare_paths(const void *first, const void *second)
{
	const struct stacks_stack *a = first;
	const struct stacks_stack *b = second;

	return strcmp(a->path, b->path);
}

void folded_render(const struct document *document, const struct render_options *options, FILE *out)
{
	struct stacks stacks = stacks_read(document);
	double remainder = 0;

	(void)options;
	if (stacks.count)
		qsort(stacks.items, stacks.count, sizeof(*stacks.items), compare_paths);
	for (size_t i = 0; i < stacks.count; i++) {
		char *path = text_to_printable(stacks.items[i].path);
		double microseconds;

		remainder += modf(1e6 * stacks.items[i].seconds, &microseconds);
		if (microseconds > 0)
			fprintf(out, "%s %.0f\n", path, microseconds);
		free(path);
	}
	fprintf(out, REMAINDER "%.0f\n", floor(remainder) + 1);
	stacks_release(&stacks);
}

bool folded_is_ours(const char *content, size_t size_bytes)
{
	const char *last_break = size_bytes ? memrchr(content, '\n', size_bytes - 1) : NULL;

	return text_starts_with(last_break ? last_break + 1 : content, REMAINDER);
}
