/* Reading NVIDIA's instructions and kernel names. */
#include "platform/cuda/listing.h"

#include <stdlib.h>

#include "base/memory.h"
#include "platform/cuda/kernel_name.h"
#include "support/unit.h"

static void arithmetic_has_its_precision_and_flops_for_each_thread(void **state)
{
	static const struct {
		const char *text;
		enum sass_kind kind;
		enum cuda_precision precision;
		int flops;
	} cases[] = {
		{ "@!P0 FFMA.FTZ R0, R1, R2, R0 ;", SASS_ARITHMETIC, CUDA_FP32, 2 },
		{ "FMUL32I R0, R1, 0.5 ;", SASS_ARITHMETIC, CUDA_FP32, 1 },
		{ "DADD R0, R2, R4 ;", SASS_ARITHMETIC, CUDA_FP64, 1 },
		{ "HFMA2.MMA R0, R1, R2, R0 ;", SASS_ARITHMETIC, CUDA_FP16, 4 },
		{ "HMUL2.BF16_V2 R0, R1, R2 ;", SASS_ARITHMETIC, CUDA_BF16, 2 },
		{ "HMMA.16816.F32.BF16 R4, R8, R12, R4 ;", SASS_MATRIX, CUDA_BF16,
		  2 * 16 * 8 * 16 / 32 },
		{ "HMMA.1688.F32.TF32 R4, R8, R12, R4 ;", SASS_MATRIX, CUDA_TF32,
		  2 * 16 * 8 * 8 / 32 },
		{ "HMMA.SP.16832.F32 R4, R8, R12, R4, R0, 0x0 ;", SASS_MATRIX, CUDA_FP16,
		  16 * 8 * 32 / 32 },
		{ "DMMA.884 R4, R8, R12, R4 ;", SASS_MATRIX, CUDA_FP64, 2 * 8 * 8 * 4 / 32 },
		{ "DMMA.16x8x8 R4, R8, R12, R4 ;", SASS_MATRIX, CUDA_FP64, 2 * 16 * 8 * 8 / 32 },
		{ "QGMMA.64x128x32.F32.E4M3.E4M3 R24, gdesc[UR8], R24 ;", SASS_MATRIX, CUDA_FP8,
		  2 * 64 * 32 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct sass_meaning meaning = sass_classify(cases[i].text);

		assert_int_equal(meaning.kind, cases[i].kind);
		assert_int_equal(meaning.precision, cases[i].precision);
		assert_true(meaning.flops == cases[i].flops);
	}
}

static void moves_that_look_like_arithmetic_have_no_flops(void **state)
{
	(void)state;
	assert_int_equal(sass_classify("HFMA2.MMA R4, -RZ, RZ, 0, 1.9e-06 ;").kind, SASS_OTHER);
	assert_int_equal(sass_classify("HADD2.F32 R4, -RZ, R2.H0_H0 ;").kind, SASS_OTHER);
	assert_int_equal(sass_classify("HGMMA.64x8x16.F16 RZ, gdesc[URZ], RZ, !UPT ;").kind,
			 SASS_OTHER);
	assert_int_equal(sass_classify("UTCHMMA gdesc[UR4], gdesc[UR6], tmem[UR8] ;").kind,
			 SASS_MATRIX_OF_UNKNOWN_SHAPE);
}

static void inlined_code_has_the_innermost_line_outside_the_toolkit(void **state)
{
	struct sass_code *code =
		sass_parse("//## File \"/usr/local/cuda/include/cuda_fp16.hpp\", line 9 inlined at "
			   "\"/a.cu\", line 5\n"
			   "//## File \"/a.cu\", line 5 inlined at \"/a.cu\", line 30\n"
			   "//## File \"/a.cu\", line 30\n"
			   "/*0000*/ LDG.E.128 R8, desc[UR4][R2.64] ;\n"
			   "/*0010*/ LDG.E.128 R12, desc[UR4][R2.64+0x10] ;\n"
			   "//## File \"/a.cu\", line 31\n"
			   "/*0020*/ LDG.E.128 R16, desc[UR4][R2.64+0x20] ;\n");

	(void)state;
	assert_int_equal(sass_at(code, 0x10)->line, 5);
	assert_int_equal(sass_at(code, 0x20)->line, 31);
	assert_int_equal(sass_at(code, 0x10)->sharers, 2);
	assert_int_equal(sass_at(code, 0x20)->sharers, 1);
	assert_null(sass_at(code, 0x30));
	sass_free(code);
}

static void assert_named(const char *symbol, const char *expected)
{
	char *name = cuda_kernel_name(symbol);

	assert_string_equal(name, expected);
	free(name);
}

static void names_keep_what_tells_instances_apart(void **state)
{
	(void)state;
	assert_named("_Z15transpose_tiledILi1EEvPfPKf", "transpose_tiled<1>");
	assert_named("triton_poi_fused_0", "triton_poi_fused_0");
	assert_named("_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_15CUDAFunctor_"
		     "addIfEESt5arrayIPcLm3EEEEviT0_T1_",
		     "vectorized_elementwise_kernel<CUDAFunctor_add, float>");
	assert_named("_ZN7cutlass6KernelINS_4conv11ConvolutionILi64ENS1_4TileIS3_",
		     "Kernel<conv::Convolution, Tile>");
}

static void kernels_of_nvidias_libraries_are_known_by_name(void **state)
{
	(void)state;
	assert_true(cuda_kernel_traits("nvjet_sm90_tst_256x128_64x4_1x2_h_bz_coopA_NNT").library);
	assert_true(cuda_kernel_traits(
			    "_ZN7cutlass7Kernel2I43cutlass_80_simt_sgemm_256x128_8x4_nn_align1EEv")
			    .library);
	assert_false(cuda_kernel_traits("_Z13product_plainPfPKfS1_").library);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arithmetic_has_its_precision_and_flops_for_each_thread),
		cmocka_unit_test(moves_that_look_like_arithmetic_have_no_flops),
		cmocka_unit_test(inlined_code_has_the_innermost_line_outside_the_toolkit),
		cmocka_unit_test(names_keep_what_tells_instances_apart),
		cmocka_unit_test(kernels_of_nvidias_libraries_are_known_by_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
