/* speedscope's own format, whose schema is at https://www.speedscope.app/file-format-schema.json.
 */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "config.h"
#include "render/paths/formats.h"
#include "render/paths/stacks.h"

#define EXPORTER "hwassay@"

static json_t *frames_of(const struct stacks *stacks)
{
	json_t *frames = json_array();

	for (size_t i = 0; i < stacks->frame_count; i++) {
		const struct stacks_frame *frame = &stacks->frames[i];

		json_array_append_new(frames, frame->file ?
						      json_pack("{ss ss sI}", "name", frame->name,
								"file", frame->file, "line",
								(json_int_t)frame->line) :
						      json_pack("{ss}", "name", frame->name));
	}
	return frames;
}

static json_t *profile_of(const struct stacks *stacks, const char *name, bool sums_threads)
{
	json_t *samples = json_array();
	json_t *weights = json_array();
	double total = 0;

	for (size_t i = 0; i < stacks->count; i++) {
		const struct stacks_stack *stack = &stacks->items[i];
		double seconds = sums_threads ? stack->thread_seconds : stack->seconds;
		json_t *frames;

		if (seconds <= 0)
			continue;
		frames = json_array();
		for (size_t k = 0; k < stack->frame_count; k++)
			json_array_append_new(frames, json_integer((json_int_t)stack->frames[k]));
		json_array_append_new(samples, frames);
		json_array_append_new(weights, json_real(seconds));
		total += seconds;
	}
	return json_pack("{ss ss ss si sf so so}", "type", "sampled", "name", name, "unit",
			 "seconds", "startValue", 0, "endValue", total, "samples", samples,
			 "weights", weights);
}

void speedscope_render(const struct document *document, const struct render_options *options,
		       FILE *out)
{
	struct stacks stacks = stacks_read(document);
	char *title = text_to_printable(document->title ? document->title : "hwassay");
	json_t *file = memory_require(json_pack(
		"{ss ss ss si s{so} s[oo]}", "$schema",
		"https://www.speedscope.app/file-format-schema.json", "exporter",
		EXPORTER HWASSAY_VERSION, "name", title, "activeProfileIndex", 0, "shared",
		"frames", frames_of(&stacks), "profiles", profile_of(&stacks, "Wall time", false),
		profile_of(&stacks, "Time of all threads", true)));

	(void)options;
	json_dumpf(file, out, JSON_COMPACT);
	fputc('\n', out);
	json_decref(file);
	free(title);
	stacks_release(&stacks);
}

bool speedscope_is_ours(const char *content, size_t size_bytes)
{
	/* Another tool's file may be huge, and is not worth parsing. */
	json_t *file =
		strstr(content, "\"" EXPORTER) ? json_loadb(content, size_bytes, 0, NULL) : NULL;
	const char *exporter = json_string_value(json_object_get(file, "exporter"));
	bool is_ours = exporter && text_starts_with(exporter, EXPORTER);

	json_decref(file);
	return is_ours;
}
