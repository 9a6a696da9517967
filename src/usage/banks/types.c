#include "usage/banks/types.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "result/names.h"
#include "usage/banks/spelling.h"

/* An integer's first name is OpenCL's. C's are in the order that plain_name() gives them. */
static const struct scalar {
	const char *names[10];
	unsigned bytes;
	bool is_integer;
} scalars[] = {
	{ { "char", "int8_t" }, 1, true },
	{ { "uchar", "unsigned char", "uint8_t" }, 1, true },
	{ { "short", "int16_t" }, 2, true },
	{ { "ushort", "unsigned short", "uint16_t" }, 2, true },
	{ { "int", "int32_t", "atomic_int" }, 4, true },
	{ { "uint", "unsigned", "unsigned int", "uint32_t", "atomic_uint" }, 4, true },
	{ { "long", "longlong", "int64_t", "ptrdiff_t", "intptr_t", "ssize_t" }, 8, true },
	{ { "ulong", "unsigned long", "ulonglong", "uint64_t", "size_t", "uintptr_t" }, 8, true },
	{ { "bool", "__nv_fp8_e4m3", "__nv_fp8_e5m2" }, 1, false },
	{ { "half", "__half", "_Float16", "bfloat16", "__nv_bfloat16", "nv_bfloat16",
	    "hip_bfloat16", "__hip_bfloat16" },
	  2,
	  false },
	{ { "float" }, 4, false },
	{ { "double", "cuComplex", "cuFloatComplex", "hipFloatComplex" }, 8, false },
	{ { "cuDoubleComplex", "hipDoubleComplex" }, 16, false },
};

static const struct {
	const char *suffix;
	unsigned elements;
} vectors[] = {
	{ "", 1 }, { "1", 1 }, { "2", 2 }, { "3", 3 }, { "4", 4 }, { "8", 8 }, { "16", 16 }
};

static unsigned room_for(unsigned elements, enum bank_language language)
{
	return elements == 3 && language == BANK_OPENCL ? 4 : elements;
}

/* New text of the words that matter: "long long unsigned int const" is "unsigned long". */
static char *plain_name(const char *name)
{
	static const char *const idle_words[] = { "", "const", "volatile", "signed", "int" };
	char *copy = text_copy(name);
	char *core = NULL;
	bool is_unsigned = false;
	bool is_int = false;
	char *plain;

	for (char *rest = copy; rest;) {
		const char *word = strsep(&rest, BANK_SPACE);

		is_int |= text_equal(word, "int") || text_equal(word, "signed");
		if (text_equal(word, "unsigned"))
			is_unsigned = true;
		else if (!NAMES_FIND(idle_words, word) && !text_equal(word, core))
			text_append(&core, "%s%s", core ? " " : "", word);
	}
	plain = text_format("%s%s", is_unsigned ? "unsigned " : "",
			    core			  ?:
				    is_int || is_unsigned ? "int" :
							    "");
	free(core);
	free(copy);
	return plain;
}

/* NULL if it is unknown. */
static const struct scalar *find_type(const char *name, unsigned *elements)
{
	char *plain = plain_name(name);
	const struct scalar *found = NULL;

	for (size_t i = 0; i < ARRAY_LENGTH(scalars); i++) {
		for (const char *const *scalar = scalars[i].names; *scalar; scalar++) {
			for (size_t j = 0;
			     j < ARRAY_LENGTH(vectors) && text_starts_with(plain, *scalar); j++) {
				if (text_equal(plain + strlen(*scalar), vectors[j].suffix)) {
					found = &scalars[i];
					*elements = vectors[j].elements;
				}
			}
		}
	}
	free(plain);
	return found;
}

unsigned bank_type_bytes(const char *name, enum bank_language language)
{
	unsigned elements;
	const struct scalar *scalar = find_type(name, &elements);

	return scalar ? scalar->bytes * room_for(elements, language) : 0;
}

const char *bank_type_integer(const char *name)
{
	unsigned elements;
	const struct scalar *scalar = find_type(name, &elements);

	return scalar && scalar->is_integer && elements == 1 ? scalar->names[0] : NULL;
}
