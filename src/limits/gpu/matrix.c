/* NVIDIA's matrix units, through mma.sync. The operands are small whole numbers, which every
 * format holds exactly, so the host can multiply them too. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/statistics.h"
#include "base/text.h"
#include "limits/gpu/matrix_format.h"
#include "limits/gpu/rows.h"
#include "limits/gpu/tests.h"

#define WARP 32
#define COLUMNS 8
#define MOST_ROWS 16
#define MOST_DEPTH 32
#define REGISTERS 8 /* a lane: four for A, then four for B */
#define CHAINS 4
#define STEPS 8
#define GROUPS_A_UNIT 16
#define LAUNCH_SECONDS 0.004
#define LARGEST_OPERAND 7

/* Keeps every sum below 2^24, where fp32 is still exact. */
#define MOST_ITERATIONS ((1 << 24) / (STEPS * MOST_DEPTH * LARGEST_OPERAND * LARGEST_OPERAND))

extern const char embedded_matrix_cl[];

static const struct format_facts {
	unsigned packed; /* elements in a register */
	const char *types;
} formats[] = {
	[FORMAT_FP64] = { 1, "f64.f64.f64.f64" }, [FORMAT_TF32] = { 1, "f32.tf32.tf32.f32" },
	[FORMAT_FP16] = { 2, "f32.f16.f16.f32" }, [FORMAT_BF16] = { 2, "f32.bf16.bf16.f32" },
	[FORMAT_INT8] = { 4, "s32.s8.s8.s32" },
};

/* The widest shape of each format comes first. From the PTX manual's section on mma. */
static const struct shape {
	enum gpu_format format;
	unsigned rows;
	unsigned depth;
	unsigned since_sm;
} shapes[] = {
	{ FORMAT_FP64, 16, 8, 90 },  { FORMAT_FP64, 8, 4, 80 },	 { FORMAT_TF32, 16, 8, 80 },
	{ FORMAT_FP16, 16, 16, 80 }, { FORMAT_FP16, 16, 8, 75 }, { FORMAT_BF16, 16, 16, 80 },
	{ FORMAT_INT8, 16, 32, 80 }, { FORMAT_INT8, 8, 16, 75 },
};

struct operands {
	int a[MOST_ROWS][MOST_DEPTH];
	int b[MOST_DEPTH][COLUMNS];
	uint64_t fragments[WARP][REGISTERS];
};

static unsigned b_registers(const struct shape *shape)
{
	return shape->depth / (4 * formats[shape->format].packed);
}

/* Lane 4g + t holds row g of A (and g + 8) and column g of B, at the t-th quarter of each slice of
 * the depth. */
static void make_operands(const struct shape *shape, struct operands *operands)
{
	const unsigned packed = formats[shape->format].packed, halves = shape->rows / 8;
	uint64_t state = 1;

	for (unsigned k = 0; k < shape->depth; k++) {
		const unsigned slice = k / (4 * packed), quarter = k / packed % 4;
		const unsigned shift = k % packed * 32 / packed;

		for (unsigned line = 0; line < shape->rows + COLUMNS; line++) {
			int value = (int)(statistics_random(&state) % (2 * LARGEST_OPERAND + 1)) -
				    LARGEST_OPERAND;
			bool is_a = line < shape->rows;
			unsigned held_in = is_a ? slice * halves + line / 8 : 4 + slice;

			*(is_a ? &operands->a[line][k] : &operands->b[k][line % 8]) = value;
			operands->fragments[line % 8 * 4 + quarter][held_in] |=
				gpu_format_bits(shape->format, value) << shift;
		}
	}
}

static void append_registers(char **text, unsigned first, unsigned count, const char *after)
{
	for (unsigned i = 0; i < count; i++)
		text_append(text, "%s%%%u", i ? ", " : "{", first + i);
	text_append(text, "}%s", after);
}

static char *write_source(const struct shape *shape)
{
	const bool is_fp64 = shape->format == FORMAT_FP64, is_int = shape->format == FORMAT_INT8;
	char *source = text_format("#define INSTRUCTION \"mma.sync.aligned.m%un8k%u.row.col.%s ",
				   shape->rows, shape->depth, formats[shape->format].types);

	append_registers(&source, 0, shape->rows / 4, ", ");
	append_registers(&source, 4, shape->rows / 8 * b_registers(shape), ", ");
	append_registers(&source, 8, b_registers(shape), ", ");
	append_registers(&source, 0, shape->rows / 4, ";\"\n");
	text_append(
		&source,
		"#define OPERAND %s\n#define OPERAND_BITS %s\n#define OPERAND_REGISTER \"%s\"\n",
		is_fp64 ? "double" : "uint", is_fp64 ? "ulong" : "uint", is_fp64 ? "d" : "r");
	text_append(&source, "#define SUM %s\n#define SUM_REGISTER \"%s\"\n",
		    is_fp64 ? "double" :
		    is_int  ? "int" :
			      "float",
		    is_fp64 ? "d" :
		    is_int  ? "r" :
			      "f");
	text_append(&source, "#define NAME mma_%s\n#define CHAINS %d\n#define STEPS %d\n%s",
		    gpu_format_precision(shape->format), CHAINS, STEPS, embedded_matrix_cl);
	return source;
}

/* Lane 4g + t ends with columns 2t and 2t + 1 of row g, and then of row g + 8. */
static void verify(struct gpu_rig *rig, const struct shape *shape, const struct operands *operands,
		   const struct gpu_launch *launch, cl_mem output)
{
	size_t items = launch->groups * launch->group_size;
	int32_t *results = gpu_read(rig, output, items * 4 * sizeof(*results));

	for (unsigned lane = 0; lane < WARP; lane++) {
		for (unsigned r = 0; r < shape->rows / 4; r++) {
			int64_t product = 0;

			for (unsigned k = 0; k < shape->depth; k++)
				product += operands->a[lane / 4 + r / 2 * 8][k] *
					   operands->b[k][lane % 4 * 2 + r % 2];
			for (size_t item = lane; item < items; item += WARP)
				if (results[item * 4 + r] !=
				    product * launch->iterations * STEPS * CHAINS)
					gpu_stop(rig, GPU_FAILED, "wrong result from work-item %zu",
						 item);
		}
	}
	free(results);
}

static void measure(struct gpu_rig *rig, const struct shape *shape, const char *shared)
{
	const char *precision = gpu_format_precision(shape->format);
	struct operands operands = { 0 };
	char *source = write_source(shape), *name = text_format("mma_%s", precision);
	size_t mark = rig->owned_count;
	struct gpu_launch launch = gpu_kernel(rig, gpu_shared_or_own(rig, shared, source), name,
					      (size_t)rig->units * GROUPS_A_UNIT, rig->group);
	size_t warps = launch.groups * launch.group_size / WARP;
	cl_mem output = gpu_result_buffer(rig, warps * WARP * sizeof(cl_int4));
	struct timing_estimate time;
	struct row *row;

	make_operands(shape, &operands);
	gpu_pass(rig, &launch, cl_mem,
		 gpu_buffer(rig, sizeof(operands.fragments), operands.fragments));
	gpu_pass(rig, &launch, cl_mem, output);
	gpu_calibrate(rig, &launch, LAUNCH_SECONDS, MOST_ITERATIONS);
	time = gpu_time(rig, &launch);
	verify(rig, shape, &operands, &launch, output);
	row = gpu_report_arithmetic(rig, "mma", precision,
				    2.0 * shape->rows * COLUMNS * shape->depth * STEPS * CHAINS *
					    launch.iterations * (double)warps,
				    &time, gpu_rate_named(rig, name));
	if (rig->sm >= 90 && shape->format != FORMAT_FP64 && row_has(row, "share_of_peak"))
		row_add_note(row, NULL, "the peak needs a newer instruction than mma.sync");
	gpu_release_to(rig, mark);
	free(name);
	free(source);
}

void gpu_test_matrix(struct gpu_rig *rig)
{
	const struct shape *chosen[ARRAY_LENGTH(shapes)], *last = NULL;
	char *shared = NULL;
	size_t count = 0;

	for (const struct shape *shape = shapes; shape < shapes + ARRAY_LENGTH(shapes); shape++) {
		if (rig->sm < shape->since_sm || (last && last->format == shape->format))
			continue;
		last = shape;
		if (gpu_wants_precision(rig, gpu_format_precision(shape->format))) {
			char *source = write_source(shape);

			text_append(&shared, "%s", source);
			free(source);
			chosen[count++] = shape;
		}
	}
	for (size_t i = 0; i < count; i++) {
		opencl_doing("the %s matrix test", gpu_format_precision(chosen[i]->format));
		measure(rig, chosen[i], shared);
	}
	free(shared);
	gpu_test_warpgroups(rig);
	if (!last)
		document_add_remark(rig->document, FINDING_NOTE, "no-matrix-test",
				    "Matrix units are measured only on NVIDIA GPUs from Turing on, "
				    "and %s is none.",
				    rig->session->listed->id);
}
