/* Hopper's matrix units, through wgmma, which alone reaches their peak. The operands are small
 * whole numbers, so the host can multiply them too. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/statistics.h"
#include "base/text.h"
#include "limits/gpu/matrix_format.h"
#include "limits/gpu/rows.h"
#include "limits/gpu/tests.h"

#define HOPPER 90
#define WARP 32
#define GROUP 128
#define ROWS 64
#define COLUMNS 256
#define SUMS (ROWS * COLUMNS / GROUP)
#define SLICE_BYTES 32
#define BLOCK_LINES 8 /* operands are laid out in blocks of so many lines of so many bytes */
#define BLOCK_LINE_BYTES 16
#define GROUPS_A_UNIT 6
#define LAUNCH_SECONDS 0.004
#define MOST_ITERATIONS 4096

/* These keep every sum within the 13 bits that fp8's accumulator is sure to have. */
#define STEPS 16
#define LARGEST_OPERAND 3

extern const char embedded_warpgroup_cl[];

/* From the PTX manual's section on wgmma. */
static const struct form {
	enum gpu_format format;
	unsigned element_bytes;
	const char *types;
	const char *last_operands; /* the signs of A and B, and whether each is transposed */
} forms[] = {
	{ FORMAT_TF32, 4, "f32.tf32.tf32", ", 1, 1" },
	{ FORMAT_FP16, 2, "f32.f16.f16", ", 1, 1, 0, 0" },
	{ FORMAT_BF16, 2, "f32.bf16.bf16", ", 1, 1, 0, 0" },
	{ FORMAT_FP8, 1, "f32.e4m3.e4m3", ", 1, 1" },
	{ FORMAT_INT8, 1, "s32.s8.s8", "" },
};

/* The rows of A, and then the columns of B. */
struct operands {
	int lines[ROWS + COLUMNS][SLICE_BYTES];
	uint8_t bytes[(ROWS + COLUMNS) * SLICE_BYTES];
};

static unsigned depth_of(const struct form *form)
{
	return SLICE_BYTES / form->element_bytes;
}

static void make_operands(const struct form *form, struct operands *operands)
{
	uint64_t state = 1;

	for (unsigned line = 0; line < ROWS + COLUMNS; line++) {
		for (unsigned k = 0; k < depth_of(form); k++) {
			int value = (int)(statistics_random(&state) % (2 * LARGEST_OPERAND + 1)) -
				    LARGEST_OPERAND;
			uint64_t bits = gpu_format_bits(form->format, value);
			unsigned byte = k * form->element_bytes;
			unsigned block = line / BLOCK_LINES * 2 + byte / BLOCK_LINE_BYTES;
			unsigned at =
				(block * BLOCK_LINES + line % BLOCK_LINES) * BLOCK_LINE_BYTES +
				byte % BLOCK_LINE_BYTES;

			operands->lines[line][k] = value;
			memcpy(&operands->bytes[at], &bits, form->element_bytes);
		}
	}
}

static void append_kernel(char **source, const struct form *form)
{
	const bool is_int = form->format == FORMAT_INT8;

	text_append(source, "#define INSTRUCTION \"wgmma.mma_async.sync.aligned.m%dn%dk%u.%s ",
		    ROWS, COLUMNS, depth_of(form), form->types);
	for (int r = 0; r < SUMS; r++)
		text_append(source, "%s%%%d", r ? ", " : "{", r);
	text_append(source, "}, %%%d, %%%d, adding%s;\"\n", SUMS, SUMS + 1, form->last_operands);
	text_append(source,
		    "#define SUM %s\n#define SUM_REGISTER \"%s\"\n#define NAME wgmma_%s\n%s",
		    is_int ? "int" : "float", is_int ? "r" : "f",
		    gpu_format_precision(form->format), embedded_warpgroup_cl);
}

/* In warp w, lane 4g + t holds columns 2t and 2t + 1 of row 16w + g, then of the row 8 further, and
 * so on for each 8 columns. */
static int32_t expected_total(const struct form *form, const struct operands *operands,
			      unsigned item, uint32_t iterations)
{
	int64_t total = 0;

	for (unsigned r = 0; r < SUMS; r++) {
		unsigned row = item / WARP * 16 + item % WARP / 4 + r / 2 % 2 * 8;
		unsigned column = r / 4 * 8 + item % 4 * 2 + r % 2;
		int64_t weight = r ? r + 1 : iterations;

		for (unsigned k = 0; k < depth_of(form); k++)
			total += weight * STEPS * operands->lines[row][k] *
				 operands->lines[ROWS + column][k];
	}
	return (int32_t)total;
}

static void verify(struct gpu_rig *rig, const struct form *form, const struct operands *operands,
		   const struct gpu_launch *launch, cl_mem output)
{
	size_t items = launch->groups * GROUP;
	int32_t *results = gpu_read(rig, output, items * sizeof(*results));

	for (unsigned first = 0; first < GROUP; first++) {
		int32_t expected = expected_total(form, operands, first, launch->iterations);

		for (size_t item = first; item < items; item += GROUP)
			if (results[item] != expected)
				gpu_stop(rig, GPU_FAILED, "wrong result from work-item %zu", item);
	}
	free(results);
}

static void measure(struct gpu_rig *rig, const struct form *form, const char *source)
{
	const char *precision = gpu_format_precision(form->format);
	char *name = text_format("wgmma_%s", precision);
	struct operands *operands = memory_alloc(1, sizeof(*operands));
	size_t mark = rig->owned_count;
	struct gpu_launch launch =
		gpu_kernel(rig, source, name, (size_t)rig->units * GROUPS_A_UNIT, GROUP);
	cl_mem output = gpu_result_buffer(rig, launch.groups * GROUP * sizeof(cl_int));
	struct timing_estimate time;

	make_operands(form, operands);
	gpu_pass(rig, &launch, cl_mem, gpu_buffer(rig, sizeof(operands->bytes), operands->bytes));
	gpu_pass(rig, &launch, cl_mem, output);
	gpu_calibrate(rig, &launch, LAUNCH_SECONDS, MOST_ITERATIONS);
	time = gpu_time(rig, &launch);
	verify(rig, form, operands, &launch, output);
	gpu_report_arithmetic(rig, "wgmma", precision,
			      2.0 * ROWS * COLUMNS * depth_of(form) * STEPS * launch.iterations *
				      (double)launch.groups,
			      &time, gpu_rate_named(rig, name + strlen("wg")));
	gpu_release_to(rig, mark);
	free(operands);
	free(name);
}

void gpu_test_warpgroups(struct gpu_rig *rig)
{
	char *source;

	if (rig->sm != HOPPER)
		return;
	source = text_format("#define LATER \"%s\"\n#define STEPS %d\n", OPENCL_LATER_MARK, STEPS);
	for (size_t i = 0; i < ARRAY_LENGTH(forms); i++)
		append_kernel(&source, &forms[i]);
	for (size_t i = 0; i < ARRAY_LENGTH(forms); i++) {
		if (!gpu_wants_precision(rig, gpu_format_precision(forms[i].format)))
			continue;
		opencl_doing("the %s wgmma test", gpu_format_precision(forms[i].format));
		measure(rig, &forms[i], source);
	}
	free(source);
}
