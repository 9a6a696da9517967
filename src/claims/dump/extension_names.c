/* Looks words up in data/opencl/opencl_extensions.tsv. */
#include "claims/dump/extension_names.h"

#include <string.h>

#include "base/text.h"
#include "base/tsv.h"

extern const char embedded_opencl_extensions_tsv[];

enum extension_name_kind extension_name_classify(const char *word, size_t length)
{
	static struct tsv names;
	enum extension_name_kind kind = EXTENSION_NAME_OTHER;

	if (!length || *word != 'c')
		return kind;
	if (!names.text)
		tsv_open(&names, embedded_opencl_extensions_tsv);
	for (size_t i = 0; i < names.row_count; i++) {
		const char *name = tsv_text(&names, i, "name");

		if (strncmp(name, word, length) != 0)
			continue;
		if (!name[length])
			return EXTENSION_NAME_KNOWN;
		kind = EXTENSION_NAME_FRAGMENT;
	}
	return kind;
}

bool extension_name_starts(const char *text)
{
	return text_starts_with(text, "cl_") || text_starts_with(text, "cles_");
}
