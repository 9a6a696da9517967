/* The built-in names are from the OpenCL C specification, the CUDA C++ Programming Guide, and HIP's
 * hip_runtime.h. */
#include "usage/banks/spelling.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define LOCAL_ID(number, letter)                                                             \
	"l" letter, "get_local_id(" number ")", "threadIdx." letter, "hipThreadIdx_" letter, \
		"__builtin_amdgcn_workitem_id_" letter "()"
#define LOCAL_SIZE(number, letter)                                                               \
	"get_local_size(" number ")", "get_enqueued_local_size(" number ")", "blockDim." letter, \
		"hipBlockDim_" letter

static const char *const built_ins[BANK_BUILT_IN_COUNT][7] = {
	[BANK_LID] = { "lid", "tid", "get_local_linear_id()", "block.thread_rank()",
		       "cta.thread_rank()" },
	[BANK_LX] = { LOCAL_ID("0", "x") },
	[BANK_LY] = { LOCAL_ID("1", "y") },
	[BANK_LZ] = { LOCAL_ID("2", "z") },
	[BANK_SIZE_X] = { LOCAL_SIZE("0", "x") },
	[BANK_SIZE_Y] = { LOCAL_SIZE("1", "y") },
	[BANK_SIZE_Z] = { LOCAL_SIZE("2", "z") },
	[BANK_LANE] = { "lane", "get_sub_group_local_id()", "__lane_id()" },
	[BANK_WAVE] = { "wave", "get_sub_group_id()" },
	[BANK_WAVE_SIZE] = { "warpSize", "get_sub_group_size()", "get_max_sub_group_size()",
			     "__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__",
			     "__builtin_amdgcn_wavefrontsize()" },
};

#define GRID(number, letter)                                                          \
	{ "get_group_id(" number ")", "blockIdx." letter, "hipBlockIdx_" letter,      \
	  "__builtin_amdgcn_workgroup_id_" letter "()" },                             \
	{                                                                             \
		"get_num_groups(" number ")", "gridDim." letter, "hipGridDim_" letter \
	}

static const char *const grid[][5] = { GRID("0", "x"), GRID("1", "y"), GRID("2", "z") };

#define GLOBAL(d)                                                                         \
	"get_group_id(" d ")=0", "get_num_groups(" d ")=1", "get_global_offset(" d ")=0", \
		"get_global_size(" d ")=get_num_groups(" d ")*get_local_size(" d ")",     \
		"get_global_id(" d ")=get_global_offset(" d ")+get_group_id(" d           \
		")*get_local_size(" d ")+get_local_id(" d ")"

const char *const bank_spelling_definitions[] = {
	GLOBAL("0"),
	GLOBAL("1"),
	GLOBAL("2"),
	("get_global_linear_id()=get_global_id(0)-get_global_offset(0)+get_global_size(0)*"
	 "(get_global_id(1)-get_global_offset(1)+get_global_size(1)*"
	 "(get_global_id(2)-get_global_offset(2)))"),
	"get_num_sub_groups()=(blockDim.x*blockDim.y*blockDim.z+warpSize-1)/warpSize",
	"get_enqueued_num_sub_groups()=get_num_sub_groups()",
	"true=1",
	"false=0",
	"__mul24(a,b)=mul24(a,b)",
	"__umul24(a,b)=mul24(a,b)",
	"umin(a,b)=min(a,b)",
	"umax(a,b)=max(a,b)",
	"mul_hi(a,b)=((long)(a)*(b)>>32)",
	"__mulhi(a,b)=mul_hi(a,b)",
	"__umulhi(a,b)=((ulong)(uint)(a)*(uint)(b)>>32)",
	"select(a,b,c)=((c)?(b):(a))",
	"bitselect(a,b,c)=((a)&~(c)|(b)&(c))",
	"rotate(a,n)=((uint)(a)<<((n)&31)|(uint)(a)>>(-(n)&31))",
	"__popc(a)=popcount((uint)(a))",
	"__brev(a)=bit_reverse(a)",
	"ctz(a)=popcount(~(uint)(a)&(uint)(a)-1)",
	"clz(a)=ctz(bit_reverse(a))",
	"__clz(a)=clz(a)",
	"__ffs(a)=((a)?ctz(a)+1:0)",
	NULL,
};

static bool is_among(const char *const *spellings, const char *name)
{
	while (*spellings && !text_equal(*spellings, name))
		spellings++;
	return *spellings;
}

enum bank_built_in bank_spelling_built_in(const char *name)
{
	enum bank_built_in built_in = BANK_LID;

	while (built_in < BANK_BUILT_IN_COUNT && !is_among(built_ins[built_in], name))
		built_in++;
	return built_in;
}

const char *bank_spelling_of_grid(const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(grid); i++)
		if (is_among(grid[i], name))
			return grid[i][0];
	return name;
}

size_t bank_identifier_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return isdigit((unsigned char)*text) ? 0 : length;
}

/* What follows the "." or "->" at `text` and the space around it, if that is a member's name. */
static const char *skip_selector(const char *text)
{
	text += strspn(text, BANK_SPACE);
	if (*text != '.' && !text_starts_with(text, "->"))
		return NULL;
	text += *text == '.' ? 1 : strlen("->");
	text += strspn(text, BANK_SPACE);
	return bank_identifier_length(text) ? text : NULL;
}

/* Writes the word at `text`, and returns what follows it. */
static const char *write_word(const char *text, FILE *out)
{
	size_t length = bank_identifier_length(text);
	const char *next = text + length + strspn(text + length, BANK_SPACE);
	const char *member = skip_selector(next);

	if (text_starts_with(next, "::"))
		return next + strlen("::");
	if (text_starts_with(text, "static_cast") && *next == '<' && strchr(next, '>')) {
		const char *end = strchr(next, '>');
		const char *type = (const char *)memrchr(next, ':', end - next) ?: next;

		fprintf(out, "(%.*s)", (int)(end - type - 1), type + 1);
		return end + 1;
	}
	fprintf(out, "%.*s%s", (int)length, text, member ? "." : "");
	return member ?: text + length;
}

char *bank_spelling_as_c(const char *text)
{
	char *plain;
	size_t size_bytes;
	FILE *out = memory_require(open_memstream(&plain, &size_bytes));

	while (*text) {
		const char *comment_end =
			text_starts_with(text, "/*") ? strstr(text + 2, "*/") : NULL;

		if (comment_end) {
			fputc(' ', out);
			text = comment_end + strlen("*/");
		} else if (text_starts_with(text, "//")) {
			text = strchrnul(text, '\n');
		} else if (text_starts_with(text, "\\\n") || text_starts_with(text, "::")) {
			text += 2;
		} else if (bank_identifier_length(text)) {
			text = write_word(text, out);
		} else {
			fputc(*text++, out);
		}
	}
	fclose(out);
	return memory_require(plain);
}
