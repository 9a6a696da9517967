/* The work of cuBLAS and cuBLASLt calls, from their arguments. Positions and constants are those of
 * the cuBLAS manual; operation counts are those of LAPACK Working Note 41, appendix C. */
#include <library_types.h>
#include <stddef.h>
#include <string.h>

#include "usage/gpu/collector/hooks.h"

#define SIDE_LEFT 0
#define FLOPS_OF_COMPLEX_PAIR 4 /* over those of a real multiply and add */

enum layout_attribute { LAYOUT_TYPE = 0, LAYOUT_ROWS = 2, LAYOUT_COLUMNS = 3, LAYOUT_BATCH = 5 };

/* Where a routine's arguments are. The handle is at 0, so that stands for none. */
struct routine {
	int type; /* unless `type_at` gives it */
	unsigned type_at;
	unsigned result_type_at;
	unsigned batch_at;
	unsigned flops_per_element; /* of the routines on vectors */
	unsigned vectors;
};

struct work {
	uint64_t flops; /* as if the elements were real */
	uint64_t input_elements;
	uint64_t result_elements;
	bool is_product;
};

/* The routines whose names end in _64 take 64-bit sizes. */
static uint64_t size_at(const struct hook_use *use, unsigned index)
{
	int64_t size = strstr(use->hook->name, "_64") ? (int64_t)use->arguments[index] :
							(int)use->arguments[index];

	return size > 0 ? (uint64_t)size : 0;
}

static void set_work(struct hook_call *call, const struct work *work, uint64_t batch,
		     struct hook_type input, struct hook_type result)
{
	call->flops = batch * work->flops * (input.is_complex ? FLOPS_OF_COMPLEX_PAIR : 1);
	call->operand_bytes =
		batch * (work->input_elements * input.bytes + work->result_elements * result.bytes);
	call->precision = input.precision;
	call->is_product = work->is_product;
}

static void describe(const struct hook_use *use, struct hook_call *call, struct work work)
{
	const struct routine *routine = use->hook->details;
	int type = routine->type_at ? (int)use->arguments[routine->type_at] : routine->type;
	int result = routine->result_type_at ? (int)use->arguments[routine->result_type_at] : type;

	set_work(call, &work, routine->batch_at ? size_at(use, routine->batch_at) : 1,
		 hooks_data_type(type), hooks_data_type(result));
}

static struct work product(uint64_t m, uint64_t n, uint64_t k)
{
	return (struct work){ 2 * m * n * k, (m + n) * k, m * n, true };
}

static void before_gemm(const struct hook_use *use, struct hook_call *call)
{
	describe(use, call, product(size_at(use, 3), size_at(use, 4), size_at(use, 5)));
}

static void before_gemv(const struct hook_use *use, struct hook_call *call)
{
	uint64_t m = size_at(use, 2), n = size_at(use, 3);

	describe(use, call, (struct work){ 2 * m * n, m * n + n, m, false });
}

static void before_ger(const struct hook_use *use, struct hook_call *call)
{
	uint64_t m = size_at(use, 1), n = size_at(use, 2);

	describe(use, call, (struct work){ 2 * m * n, m * n + m + n, m * n, false });
}

static void before_symm(const struct hook_use *use, struct hook_call *call)
{
	uint64_t m = size_at(use, 3), n = size_at(use, 4);

	describe(use, call, product(m, n, (int)use->arguments[1] == SIDE_LEFT ? m : n));
}

static void before_syrk(const struct hook_use *use, struct hook_call *call)
{
	uint64_t n = size_at(use, 3), k = size_at(use, 4);

	describe(use, call, (struct work){ n * (n + 1) * k, n * k, n * (n + 1) / 2, true });
}

static void before_triangular(const struct hook_use *use, struct hook_call *call)
{
	uint64_t m = size_at(use, 5), n = size_at(use, 6);
	uint64_t order = (int)use->arguments[1] == SIDE_LEFT ? m : n;

	describe(use, call,
		 (struct work){ m * n * order, order * order / 2 + m * n, m * n, false });
}

static void before_vector(const struct hook_use *use, struct hook_call *call)
{
	const struct routine *routine = use->hook->details;
	uint64_t n = size_at(use, 1);

	describe(use, call,
		 (struct work){ .flops = n * routine->flops_per_element,
				.input_elements = n * routine->vectors });
}

/* 0 if it can't be had. */
static uint64_t layout_number(const struct hook_use *use, unsigned index,
			      enum layout_attribute attribute)
{
	int (*get)(uintptr_t layout, int attribute, void *value, size_t bytes, size_t *written) =
		hooks_sibling(use, "cublasLtMatrixLayoutGetAttribute");
	bool is_wide = attribute == LAYOUT_ROWS || attribute == LAYOUT_COLUMNS;
	uint64_t value = 0;
	size_t written;

	if (get && use->arguments[index])
		get(use->arguments[index], attribute, &value,
		    is_wide ? sizeof(uint64_t) : sizeof(uint32_t), &written);
	return value;
}

static void before_matmul(const struct hook_use *use, struct hook_call *call)
{
	enum { A_LAYOUT = 4, D_LAYOUT = 11 };
	uint64_t m = layout_number(use, D_LAYOUT, LAYOUT_ROWS);
	uint64_t n = layout_number(use, D_LAYOUT, LAYOUT_COLUMNS);
	uint64_t a_elements = layout_number(use, A_LAYOUT, LAYOUT_ROWS) *
			      layout_number(use, A_LAYOUT, LAYOUT_COLUMNS);
	const struct work work = product(m, n, m ? a_elements / m : 0);

	set_work(call, &work, layout_number(use, D_LAYOUT, LAYOUT_BATCH),
		 hooks_data_type((int)layout_number(use, A_LAYOUT, LAYOUT_TYPE)),
		 hooks_data_type((int)layout_number(use, D_LAYOUT, LAYOUT_TYPE)));
}

#define ONE_ROUTINE(function, kind, ...)                                   \
	HOOK(function, .library = "libcublas.so", .before = before_##kind, \
	     .details = &(const struct routine){ __VA_ARGS__ })
#define ROUTINE(name, ...)                      \
	ONE_ROUTINE(cublas##name, __VA_ARGS__); \
	ONE_ROUTINE(cublas##name##_64, __VA_ARGS__)
#define REAL_ROUTINES(name, ...)                           \
	ROUTINE(S##name, __VA_ARGS__, .type = CUDA_R_32F); \
	ROUTINE(D##name, __VA_ARGS__, .type = CUDA_R_64F)
#define ROUTINES(name, ...)                                \
	REAL_ROUTINES(name, __VA_ARGS__);                  \
	ROUTINE(C##name, __VA_ARGS__, .type = CUDA_C_32F); \
	ROUTINE(Z##name, __VA_ARGS__, .type = CUDA_C_64F)

ROUTINES(gemm_v2, gemm, .batch_at = 0);
ROUTINES(gemmBatched, gemm, .batch_at = 14);
ROUTINES(gemmStridedBatched, gemm, .batch_at = 17);
ROUTINE(Hgemm, gemm, .type = CUDA_R_16F);
ROUTINE(HgemmBatched, gemm, .type = CUDA_R_16F, .batch_at = 14);
ROUTINE(HgemmStridedBatched, gemm, .type = CUDA_R_16F, .batch_at = 17);
ROUTINE(SgemmEx, gemm, .type_at = 8, .result_type_at = 15);
ROUTINE(GemmEx, gemm, .type_at = 8, .result_type_at = 15);
ROUTINE(GemmBatchedEx, gemm, .type_at = 8, .result_type_at = 15, .batch_at = 17);
ROUTINE(GemmStridedBatchedEx, gemm, .type_at = 8, .result_type_at = 17, .batch_at = 20);
ROUTINES(symm_v2, symm, .batch_at = 0);
ROUTINES(syrk_v2, syrk, .batch_at = 0);
ROUTINES(trmm_v2, triangular, .batch_at = 0);
ROUTINES(trsm_v2, triangular, .batch_at = 0);
ROUTINES(trsmBatched, triangular, .batch_at = 12);
ROUTINES(gemv_v2, gemv, .batch_at = 0);
ROUTINES(gemvBatched, gemv, .batch_at = 12);
ROUTINES(gemvStridedBatched, gemv, .batch_at = 15);
REAL_ROUTINES(ger_v2, ger, .batch_at = 0);
ROUTINES(axpy_v2, vector, .flops_per_element = 2, .vectors = 3);
REAL_ROUTINES(dot_v2, vector, .flops_per_element = 2, .vectors = 2);
REAL_ROUTINES(nrm2_v2, vector, .flops_per_element = 2, .vectors = 1);
REAL_ROUTINES(scal_v2, vector, .flops_per_element = 1, .vectors = 2);

HOOK(cublasLtMatmul, .library = "libcublasLt.so", .before = before_matmul);
