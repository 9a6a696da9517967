/* What a profile reads from a program: names of generated code, Python's frames, and code. Binary
 * inputs are written in hexadecimal, where any other character stands for its own byte. */
#include <ctype.h>
#include <string.h>

#include "base/function_name.h"
#include "base/memory.h"
#include "base/text.h"
#include "fuzz/targets.h"
#include "platform/host/go_functions.h"
#include "platform/host/line_table.h"
#include "platform/host/rust_name.h"
#include "platform/jit/sources.h"
#include "platform/python/decoder.h"
#include "platform/python/walker.h"
#include "platform/x86/call_number.h"
#include "platform/x86/stack_layout.h"

#define SEEDS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define NAMED_ADDRESS 0x1000
#define FRAME_LIMIT 8
#define BRIEF_CELLS 20

struct bytes {
	uint8_t *data;
	size_t size;
};

static struct bytes bytes_of(const char *text, size_t size_bytes)
{
	struct bytes bytes = { memory_alloc(size_bytes, 1), 0 };

	for (size_t at = 0; at < size_bytes; at++) {
		const char pair[] = { text[at], text[at + 1], '\0' };
		bool is_pair = isxdigit((unsigned char)pair[0]) && isxdigit((unsigned char)pair[1]);

		bytes.data[bytes.size++] = is_pair ? strtoul(pair, NULL, 16) : (uint8_t)text[at];
		at += is_pair;
	}
	/* So that a sanitizer sees a read past the end. */
	bytes.data = memory_resize(bytes.data, bytes.size, 1);
	return bytes;
}

/* Frees the set. */
static bool has_named(struct symbols *symbols)
{
	struct symbol_object *code = symbols_generated(symbols, 0);
	struct symbol_function *function = symbols_function(code, NAMED_ADDRESS);
	bool is_named = symbols_is_named(code, NAMED_ADDRESS);

	fuzz_require(symbols_function_offset(function) <= NAMED_ADDRESS);
	fuzz_require(symbols_function_name(function));
	symbols_free(symbols);
	return is_named;
}

static bool run_perf_map(const char *text, size_t size_bytes)
{
	FILE *file = memory_require(fopen(fuzz_as_file(text, size_bytes), "re"));
	struct symbols *symbols = symbols_new();

	perf_map_read(file, false, symbols_generated(symbols, 0));
	perf_map_read(file, true, symbols_generated(symbols, 0));
	fclose(file);
	return has_named(symbols);
}

static bool run_jitdump(const char *text, size_t size_bytes)
{
	struct bytes bytes = bytes_of(text, size_bytes);
	FILE *file = memory_require(fopen(fuzz_as_file((char *)bytes.data, bytes.size), "re"));
	struct symbols *symbols = symbols_new();

	for (int i = 0; i < 2; i++)
		jitdump_read(file, symbols_generated(symbols, 0));
	fclose(file);
	free(bytes.data);
	return has_named(symbols);
}

static bool run_gdb_file(const char *text, size_t size_bytes)
{
	struct bytes bytes = bytes_of(text, size_bytes);
	struct symbols *symbols = symbols_new();

	gdb_jit_read_file(bytes.data, bytes.size, symbols_generated(symbols, 0));
	free(bytes.data);
	return has_named(symbols);
}

static bool decodes(const void *record, size_t size_bytes)
{
	struct python_frame frames[FRAME_LIMIT];
	struct python_decoder decoder = { 0 };
	struct python_frames found =
		python_decode(&decoder, record, size_bytes, frames, FRAME_LIMIT);

	fuzz_require(found.count <= FRAME_LIMIT);
	for (size_t i = 0; i < found.count; i++)
		fuzz_require(frames[i].line >= 0 && frames[i].name && frames[i].file);
	python_decoder_clear(&decoder);
	return found.count;
}

static bool run_python_record(const char *text, size_t size_bytes)
{
	struct bytes bytes = bytes_of(text, size_bytes);
	bool has_frames = decodes(bytes.data, bytes.size);

	free(bytes.data);
	return has_frames;
}

static bool read_repeating(void *context, uint64_t address, void *copy, size_t size_bytes)
{
	const struct bytes *bytes = context;

	for (size_t i = 0; bytes->size && i < size_bytes; i++)
		((uint8_t *)copy)[i] = bytes->data[(address + i) % bytes->size];
	return bytes->size;
}

/* All memory is the input, over and over, so every list in it is endless. */
static bool run_python_memory(const char *text, size_t size_bytes)
{
	enum { WORD = 0x68 | 0x100, RECORD_BYTES = 2048 };
	struct bytes bytes = bytes_of(text, size_bytes);
	const struct python_memory memory = { read_repeating, &bytes };
	struct python_runtime runtime = {
		.state = WORD,
		.code_type = WORD,
		.minor = 10 + size_bytes % 5,
		.layout = { .thread_frame = 8, .mark = 21, .lines = 24, .text_kind_shift = 2 },
	};
	struct python_thread thread = { .pthread = WORD };
	char *record = memory_alloc(RECORD_BYTES, 1);
	size_t record_bytes = python_walk(&memory, &runtime, &thread, record, RECORD_BYTES);

	fuzz_require(record_bytes <= RECORD_BYTES && decodes(record, record_bytes) <= record_bytes);
	python_locate(&memory, 0, &runtime);
	free(record);
	free(bytes.data);
	return record_bytes;
}

static bool run_line_table(const char *text, size_t size_bytes)
{
	struct bytes bytes = bytes_of(text, size_bytes);
	struct line_table *table = line_table_read(bytes.data, bytes.size);
	const struct line_table_row *row = line_table_find(table, NAMED_ADDRESS);
	bool has_row = row;

	fuzz_require(!row || (row->start <= NAMED_ADDRESS && NAMED_ADDRESS < row->end));
	for (size_t i = 0; i < table->count; i++)
		fuzz_require(table->rows[i].start < table->rows[i].end);
	line_table_free(table);
	free(bytes.data);
	return has_row;
}

static void check_go_function(uint64_t start, uint64_t end, const char *name, void *has_function)
{
	fuzz_require(start != end && strlen(name) > 0);
	*(bool *)has_function = true;
}

static bool run_go_functions(const char *text, size_t size_bytes)
{
	struct bytes bytes = bytes_of(text, size_bytes);
	bool has_function = false;

	go_functions_each(bytes.data, bytes.size, check_go_function, &has_function);
	free(bytes.data);
	return has_function;
}

static bool run_code(const char *text, size_t size_bytes)
{
	struct bytes bytes = bytes_of(text, size_bytes);
	struct stack_layouts *layouts = stack_layouts_follow(bytes.data, bytes.size);
	bool has_call = call_number_at_end(bytes.data, bytes.size) >= 0;

	for (size_t at = 0; at < layouts->decoded_bytes; at++)
		fuzz_require(stack_layouts_at(layouts, at)->depth_bytes >= 0 &&
			     stack_layouts_at(layouts, at)->offset <= at);
	free(layouts);
	free(bytes.data);
	return has_call;
}

static bool run_function_name(const char *text, size_t size_bytes)
{
	char *printable = text_to_printable(text);
	char *brief = function_name_brief(printable, BRIEF_CELLS);
	bool is_whole = !text_starts_with(brief, "...");

	(void)size_bytes;
	fuzz_require(text_width(brief) <= BRIEF_CELLS);
	free(rust_name_demangle(text));
	free(brief);
	free(printable);
	return is_whole;
}

const struct fuzz_target fuzz_perf_map = {
	.name = "perf-maps",
	.run = run_perf_map,
	.seeds = SEEDS("1000 10 JS:*mix a.js:2\n2000 8 g\n", "0x0ff0 0x20 Ljava/A;::f\r\n1008 4 h"),
};

const struct fuzz_target fuzz_jitdump = {
	.name = "jitdumps",
	.run = run_jitdump,
	.seeds = SEEDS(
		"4454694a01000000280000003e000000000000000000000000000000000000000000000000000000"
		"000000003b0000000000000000000000010000000100000000100000000000000010000000000000"
		"100000000000000000000000000000006600c3010000004000000000000000000000000100000001"
		"00000000000000000000000010000000000000002000000000000010000000000000000000000000"
		"000000"),
};

const struct fuzz_target fuzz_gdb_file = {
	.name = "gdb-files",
	.run = run_gdb_file,
	.seeds = SEEDS(
		"7f454c4602010100000000000000000001003e000100000000000000000000000000000000000000"
		"40000000000000000000000040000000000040000400030000000000000000000000000000000000"
		"00000000000000000000000000000000000000000000000000000000000000000000000000000000"
		"00000000000000000000000008000000000000000000000000100000000000000000000000000000"
		"00000000000000000000000000000000000000000000000000000000000000000300000002000000"
		"00000000000000000000000000000000400100000000000030000000000000000300000000000000"
		"00000000000000000000000000000000000000000300000000000000000000000000000000000000"
		"70010000000000000b00000000000000000000000000000000000000000000000000000000000000"
		"00000000000000000000000000000000000000000000000001000000020001000000000000000000"
		"10000000000000000066002e73796d74616200"),
};

const struct fuzz_target fuzz_python_record = {
	.name = "python-records",
	.run = run_python_record,
	.seeds = SEEDS(
		"0100110007000000050000000000000001000100040002000c00000066bb03610002000600000000"
		"000500000000000000d80001e9420103000000020000000500000000000000040000000000000063"
		"00000000000000"),
};

const struct fuzz_target fuzz_python_memory = {
	.name = "python-memory",
	.run = run_python_memory,
	.seeds = SEEDS(
		"68010000000000006801000000000000680100000000000068010000000000006801000000000000"),
};

const struct fuzz_target fuzz_line_table = {
	.name = "line-tables",
	.run = run_line_table,
	.seeds = SEEDS("3600000005000800120000000101"
		       "01fb0e0d000101010100000001000001"
		       "000902001000000000000001"
		       "0402037f05034b080901000202000101"),
};

const struct fuzz_target fuzz_go_functions = {
	.name = "go-functions",
	.run = run_go_functions,
	.seeds = SEEDS(
		"f1ffffff000001080100000000000000000000000000000000100000000000005c00000000000000"
		"0000000000000000000000000000000000000000000000004800000000000000000000000c000000"
		"1000000000000000000000006d61696e2e6600"),
};

const struct fuzz_target fuzz_code = {
	.name = "code",
	.run = run_code,
	.seeds = SEEDS("554889e553504883ec184883e4e07402c9c3b8010000000f05",
		       "41b8ca0000004489c00f05"),
};

const struct fuzz_target fuzz_function_name = {
	.name = "function-names",
	.run = run_function_name,
	.seeds = SEEDS("void a::B<int, C<d> >::f(int (*)(int)) const", "x::operator<< <T>(y&)",
		       "(anonymous namespace)::g(int)::{lambda()#1}::operator()() const",
		       "_RNCINvXs_Cs1_1aTRShAlj4_FUKCeEuDNtB5_1Tp1XbEL_ENtB5_1U1fKj2_E0",
		       "_ZN20_$LT$a..B$u20$as$GT$1f17h0123456789abcdefE"),
};
