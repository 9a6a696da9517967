/* The top of an outline, as a few lines for a terminal:
 *
 *     total    own
 *      100%         main  solver.c:80
 *       82%    12%    solve > step  solver.c:41
 *       70%    70%      dot  solver.c:12
 *       18%    18%    save > write > [kernel: write]
 *
 * A line holds a chain of calls that passes nearly all of its time on. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/function_name.h"
#include "base/text.h"
#include "result/document.h"
#include "usage/profile/digest.h"

#define LINE_LIMIT 7
#define LEAST_SHARE 0.02
#define SHARE_STEP 1.1
#define CHAIN_CELLS 84
#define FRAME_CELLS 44
#define INDENT_LIMIT 12
#define SEPARATOR " > "
#define ELLIPSIS "..."

struct view {
	double total_seconds;
	double least_seconds; /* of what is shown */
	char *text;
	size_t lines;
};

static size_t shown_children(const struct view *view, const struct profile_digest *node)
{
	size_t count = 0;

	while (count < node->child_count && node->children[count]->seconds >= view->least_seconds)
		count++;
	return count;
}

static bool passes_on(const struct view *view, const struct profile_digest *node)
{
	return shown_children(view, node) == 1 &&
	       node->seconds - node->children[0]->seconds < view->least_seconds;
}

/* A Python frame that is too long loses its file and line before any of its name. */
static char *brief_name(const char *name)
{
	char *kept = text_copy(name);
	char *place = strstr(kept, " (");
	char *brief;

	if (place && strstr(place, ".py:") && text_width(name) > FRAME_CELLS)
		*place = '\0';
	brief = function_name_brief(kept, FRAME_CELLS);
	free(kept);
	return brief;
}

/* Puts a name before the chain. */
static void prepend(char **chain, const char *name)
{
	char *brief = brief_name(name);
	char *longer = text_format("%s%s%s", brief, *chain ? SEPARATOR : "", *chain ? *chain : "");

	free(brief);
	free(*chain);
	*chain = longer;
}

/* The last calls are kept, as many as fit, and then the first. A kind of time, such as page faults,
 * always keeps the function that it belongs to. */
static char *chain_text(const struct profile_digest *first, const struct profile_digest *last,
			size_t cells)
{
	const struct profile_digest *node = last;
	char *head = brief_name(first->name);
	char *chain = NULL;

	prepend(&chain, last->name);
	if (!last->is_code && last != first) {
		node = last->parent;
		prepend(&chain, node->name);
	}
	while (node != first) {
		char *longer = text_copy(chain);
		size_t kept_cells = node->parent == first ?
					    0 :
					    text_width(head) + strlen(SEPARATOR ELLIPSIS SEPARATOR);

		node = node->parent;
		prepend(&longer, node->name);
		if (text_width(longer) + kept_cells > cells) {
			free(longer);
			prepend(&chain, ELLIPSIS);
			if (text_width(chain) + text_width(head) + strlen(SEPARATOR) <= cells)
				prepend(&chain, head);
			break;
		}
		free(chain);
		chain = longer;
	}
	free(head);
	return chain;
}

static char *place_text(const struct profile_digest *first, const struct profile_digest *last)
{
	const struct profile_digest *node = last->is_code || last == first ? last : last->parent;
	char *place;
	char *printable;

	if (!node->line.file)
		return text_copy("");
	place = text_format("  %s:%d", basename(node->line.file), node->line.line);
	printable = text_to_printable(place);
	free(place);
	return printable;
}

static void add_line(struct view *view, const struct profile_digest *first,
		     const struct profile_digest *last, int depth)
{
	int indent = 2 * MIN(depth, INDENT_LIMIT);
	double own_share = last->own_seconds / view->total_seconds;
	char *place = place_text(first, last);
	size_t used_cells = indent + text_width(place);
	char *chain = chain_text(first, last, CHAIN_CELLS - MIN(used_cells, CHAIN_CELLS));
	bool has_room = used_cells + text_width(chain) <= CHAIN_CELLS;

	text_append(&view->text, "\n%4.0f%%", 100 * first->seconds / view->total_seconds);
	if (own_share >= LEAST_SHARE / 2)
		text_append(&view->text, " %4.0f%%", 100 * own_share);
	else
		text_append(&view->text, "%6s", "");
	text_append(&view->text, "  %*s%s%s", indent, "", chain, has_room ? place : "");
	view->lines++;
	free(chain);
	free(place);
}

static void add_children(struct view *view, const struct profile_digest *parent, int depth)
{
	for (size_t i = 0; i < shown_children(view, parent); i++) {
		const struct profile_digest *first = parent->children[i];
		const struct profile_digest *last = first;

		while (passes_on(view, last))
			last = last->children[0];
		add_line(view, first, last, depth);
		add_children(view, last, depth + 1);
	}
}

void profile_outline_describe(const struct profile_outline *outline, struct document *document)
{
	struct view view = { .total_seconds = outline->root.inclusive.seconds };
	struct profile_digest *digest;

	if (!(view.total_seconds >= PROFILE_LEAST_SECONDS))
		return;
	digest = profile_digest_new(outline);
	view.least_seconds = LEAST_SHARE * view.total_seconds;
	do {
		free(view.text);
		view.text = text_copy("total   own");
		view.lines = 0;
		add_children(&view, digest, 0);
		view.least_seconds *= SHARE_STEP;
	} while (view.lines > LINE_LIMIT);
	if (view.lines)
		document_add_listing(document, "hot_paths", "Hottest call paths", view.text);
	free(view.text);
	profile_digest_free(digest);
}
