#include "platform/cuda/kernel_name.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/function_name.h"
#include "base/text.h"
#include "base/tsv.h"
#include "platform/host/symbols.h"

#define WHOLE_ARGUMENTS_BYTES 24
#define MOST_TELLING_WORDS 2
#define LONGEST_NAME_CELLS 60
#define ELLIPSIS "..."

/* Words of C++, and the wrappers that PyTorch puts around every operation. */
#define UNTELLING_WORDS                                                                        \
	"void bool char int long short unsigned const true false operator lambda anonymous "   \
	"namespace array tuple TensorIterator* gpu_kernel_impl* *OffsetCalculator* *WithCast " \
	"*WithoutCast func_wrapper_t ReduceOp *naryFunctor TensorListMetadata "                \
	"*TensorListMetadata "                                                                 \
	"Scalar ClampLimits ADAM_MODE ?"

extern const char embedded_cuda_kernel_names_tsv[];

static bool has_trait(const struct tsv *table, const char *trait, const char *symbol)
{
	for (size_t i = 0; i < table->row_count; i++)
		if (text_equal(tsv_text(table, i, "trait"), trait))
			return text_matches_any(tsv_text(table, i, "patterns"), symbol,
						FNM_CASEFOLD);
	return false;
}

struct cuda_kernel_traits cuda_kernel_traits(const char *symbol)
{
	struct cuda_kernel_traits traits;
	struct tsv table;

	tsv_open(&table, embedded_cuda_kernel_names_tsv);
	traits = (struct cuda_kernel_traits){
		.library = has_trait(&table, "library", symbol),
		.helper = has_trait(&table, "helper", symbol),
		.tensor = has_trait(&table, "tensor", symbol),
		.plain = has_trait(&table, "plain", symbol),
	};
	tsv_close(&table);
	return traits;
}

/* Of the text between the angle bracket at `open` and its partner. */
static size_t bracketed_length(const char *open)
{
	size_t length = 0;

	for (int depth = 1; open[length + 1]; length++) {
		depth += (open[length + 1] == '<') - (open[length + 1] == '>');
		if (!depth)
			break;
	}
	return length;
}

static size_t word_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

static bool is_number_type(const char *word)
{
	return text_matches_any("float double Half BFloat16 __half __nv_bfloat16 Float8_*", word,
				0);
}

/* The first names, and then the first number type. NULL if there is none. */
static char *telling_words(const char *arguments)
{
	char *words = NULL, *type = NULL;
	size_t count = 0;

	for (const char *at = arguments; *at; at += word_length(at) ?: 1) {
		char *word = text_format("%.*s", (int)word_length(at), at);

		if (is_number_type(word)) {
			type = type ?: text_copy(word);
		} else if (*word && !isdigit((unsigned char)*word) && count < MOST_TELLING_WORDS &&
			   !text_starts_with(at + strlen(word), "::") &&
			   !text_matches_any(UNTELLING_WORDS, word, 0) &&
			   !strstr(words ?: "", word)) {
			text_append(&words, "%s%s", count++ ? ", " : "", word);
		}
		free(word);
	}
	if (type)
		text_append(&words, "%s%s", count ? ", " : "", type);
	free(type);
	return words;
}

static void append_arguments(char **name, const char *whole)
{
	char *start = text_format("%s<", *name), *arguments, *words;
	const char *found = strstr(whole, start);
	const char *open = found ? found + strlen(*name) : NULL;

	free(start);
	if (!open)
		return;
	arguments = text_format("%.*s", (int)bracketed_length(open), open + 1);
	words = strlen(arguments) <= WHOLE_ARGUMENTS_BYTES ? text_copy(text_trim(arguments)) :
							     telling_words(arguments);
	if (words)
		text_append(name, "<%s>", words);
	free(words);
	free(arguments);
}

/* The demangler refuses symbols as long as CUTLASS's. Each name in one follows its length, and
 * names that touch are nested. This gives "outer::kernel<inner::name,other>()". */
static char *outline(const char *symbol)
{
	const char *at = symbol + strcspn(symbol, "123456789"), *separator = "";
	bool has_arguments = false;
	char *text = NULL, *end;

	for (size_t length; (length = strtoul(at, &end, 10)) && length <= strnlen(end, length);) {
		size_t gap = strcspn(end + length, "123456789");

		text_append(&text, "%s%.*s", separator, (int)length, end);
		separator = !gap ? "::" : has_arguments ? ", " : "<";
		has_arguments |= gap > 0;
		at = end + length + gap;
		/* Neither a number's value nor a reference back is a length. */
		while (gap && isdigit((unsigned char)*at) &&
		       strchr("_E", at[strspn(at, "0123456789")])) {
			at += strspn(at, "0123456789");
			at += strcspn(at, "123456789");
		}
	}
	if (text)
		text_append(&text, "%s()", strchr(text, '<') ? ">" : "");
	return text ?: text_copy(symbol);
}

/* It is the start that tells most. */
static void shorten(char *name)
{
	size_t length = LONGEST_NAME_CELLS - strlen(ELLIPSIS);

	if (strlen(name) <= LONGEST_NAME_CELLS)
		return;
	while ((name[length] & 0xc0) == 0x80)
		length--;
	memcpy(name + length, ELLIPSIS, sizeof(ELLIPSIS));
}

char *cuda_kernel_name(const char *symbol)
{
	char *demangled = symbols_demangle(symbol);
	char *readable =
		text_starts_with(demangled, "_ZN") ? outline(symbol) : text_copy(demangled);
	char *whole = text_to_printable(readable);
	char *brief = function_name_brief(whole, strlen(whole));
	const char *colon = strrchr(brief, ':');
	char *name = text_copy(colon && colon[1] ? colon + 1 : brief);

	append_arguments(&name, whole);
	shorten(name);
	free(brief);
	free(whole);
	free(readable);
	free(demangled);
	return name;
}
