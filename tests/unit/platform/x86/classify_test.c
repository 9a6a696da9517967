/* The kind, width and work of x86 instructions. */
#include "support/unit.h"

#include "platform/x86/classify.h"
#include "support/x86_code.h"

#define CLASS(text) class_of(CODE("", text))

#define assert_float(text, width_, precision_, flops_, fused_)  \
	do {                                                    \
		struct x86_class class_ = CLASS(text);          \
		assert_int_equal(class_.kind, X86_KIND_FLOAT);  \
		assert_int_equal(class_.width, width_);         \
		assert_int_equal(class_.precision, precision_); \
		assert_int_equal(class_.flops, flops_);         \
		assert_int_equal(class_.fused, fused_);         \
	} while (0)

#define assert_moves(text, loaded, stored)                    \
	do {                                                  \
		struct x86_class class_ = CLASS(text);        \
		assert_int_equal(class_.load_bytes, loaded);  \
		assert_int_equal(class_.store_bytes, stored); \
	} while (0)

#define assert_varies(text, variable_, lanes_, bytes_vary_)       \
	do {                                                      \
		struct x86_class class_ = CLASS(text);            \
		assert_int_equal(class_.variable, variable_);     \
		assert_int_equal(class_.lanes, lanes_);           \
		assert_int_equal(class_.bytes_vary, bytes_vary_); \
	} while (0)

static struct x86_class class_of(struct code code)
{
	struct x86_instruction instruction;

	assert_true(x86_decode(code.bytes, code.size_bytes, &instruction));
	assert_int_equal(instruction.info.length, code.size_bytes);
	return x86_classify(&instruction);
}

static void flops_follow_width_and_precision(void **state)
{
	(void)state;
	assert_float("addsd %xmm1, %xmm0", X86_WIDTH_SCALAR, X86_FP64, 1, false);
	assert_float("vsqrtss %xmm2, %xmm1, %xmm0", X86_WIDTH_SCALAR, X86_FP32, 1, false);
	assert_float("mulps %xmm1, %xmm0", X86_WIDTH_128, X86_FP32, 4, false);
	assert_float("vmaxpd %ymm2, %ymm1, %ymm0", X86_WIDTH_256, X86_FP64, 4, false);
	assert_float("vaddsubps %ymm2, %ymm1, %ymm0", X86_WIDTH_256, X86_FP32, 8, false);
	assert_float("vrsqrt14pd %zmm1, %zmm0", X86_WIDTH_512, X86_FP64, 8, false);
	assert_float("vdivpd %ymm18, %ymm17, %ymm16", X86_WIDTH_256, X86_FP64, 4, false);
	assert_float("vaddph %zmm2, %zmm1, %zmm0", X86_WIDTH_512, X86_FP16, 32, false);
	assert_float("fmulp", X86_WIDTH_SCALAR, X86_X87, 1, false);
}

static void fused_operations_count_twice(void **state)
{
	(void)state;
	assert_float("vfnmsub213sd %xmm2, %xmm1, %xmm0", X86_WIDTH_SCALAR, X86_FP64, 2, true);
	assert_float("vfmadd231pd %zmm2, %zmm1, %zmm0", X86_WIDTH_512, X86_FP64, 16, true);
	assert_float("vfmaddsub132ps %ymm2, %ymm1, %ymm0", X86_WIDTH_256, X86_FP32, 16, true);
	assert_float("vfmaddpd %ymm3, %ymm2, %ymm1, %ymm0", X86_WIDTH_256, X86_FP64, 8, true);
	assert_float("vdpbf16ps %zmm2, %zmm1, %zmm0", X86_WIDTH_512, X86_BF16, 64, true);
	assert_float("vfmaddcph %zmm2, %zmm1, %zmm0", X86_WIDTH_512, X86_FP16, 128, true);
}

static void integer_simd_and_moves_are_no_arithmetic(void **state)
{
	(void)state;
	assert_int_equal(CLASS("vpmaxsd %ymm2, %ymm1, %ymm0").kind, X86_KIND_SIMD_INTEGER);
	assert_int_equal(CLASS("vpdpbusd %zmm2, %zmm1, %zmm0").kind, X86_KIND_SIMD_INTEGER);
	assert_int_equal(CLASS("aesenc %xmm1, %xmm0").kind, X86_KIND_SIMD_INTEGER);
	assert_int_equal(CLASS("vmovupd (%rax), %zmm0").kind, X86_KIND_SIMD_MOVE);
	assert_int_equal(CLASS("xorps %xmm0, %xmm0").kind, X86_KIND_SIMD_MOVE);
	assert_int_equal(CLASS("vcmppd $1, %ymm2, %ymm1, %ymm0").kind, X86_KIND_SIMD_MOVE);
	assert_int_equal(CLASS("cvtsi2sd %rax, %xmm0").kind, X86_KIND_SIMD_MOVE);
	assert_int_equal(CLASS("add %rax, %rbx").kind, X86_KIND_OTHER);
	assert_int_equal(CLASS("fldl (%rax)").kind, X86_KIND_OTHER);
	assert_int_equal(CLASS("kaddw %k1, %k2, %k3").kind, X86_KIND_OTHER);
}

static void a_move_of_one_element_is_scalar(void **state)
{
	(void)state;
	assert_int_equal(CLASS("movsd (%rax), %xmm0").width, X86_WIDTH_SCALAR);
	assert_int_equal(CLASS("cvttsd2si %xmm0, %rax").width, X86_WIDTH_SCALAR);
	assert_int_equal(CLASS("vmovq %rax, %xmm0").width, X86_WIDTH_SCALAR);
	assert_int_equal(CLASS("movd %xmm0, (%rax)").width, X86_WIDTH_SCALAR);
	assert_int_equal(CLASS("vbroadcastsd (%rax), %ymm0").width, X86_WIDTH_256);
	assert_int_equal(CLASS("movsl").width, X86_WIDTH_NONE);
}

static void tiles_are_recognised(void **state)
{
	(void)state;
	assert_float("tdpbf16ps %tmm2, %tmm1, %tmm0", X86_WIDTH_AMX, X86_BF16, 0, true);
	assert_int_equal(CLASS("tdpbssd %tmm2, %tmm1, %tmm0").kind, X86_KIND_SIMD_INTEGER);
	assert_varies("tileloadd (%rax,%rbx), %tmm0", X86_BY_TILE_SHAPE, 0, true);
	assert_int_equal(CLASS("ldtilecfg (%rax)").extension, X86_EXTENSION_AMX);
}

static void extensions_are_told_apart(void **state)
{
	(void)state;
	assert_int_equal(CLASS("popcnt %rax, %rbx").extension, X86_EXTENSION_BASE);
	assert_int_equal(CLASS("paddb %mm0, %mm1").extension, X86_EXTENSION_MMX);
	assert_int_equal(CLASS("pshufb %xmm0, %xmm1").extension, X86_EXTENSION_SSE);
	assert_int_equal(CLASS("vpaddd %xmm2, %xmm1, %xmm0").extension, X86_EXTENSION_AVX);
	assert_int_equal(CLASS("vpaddd %ymm2, %ymm1, %ymm0").extension, X86_EXTENSION_AVX2);
	assert_int_equal(CLASS("vfmadd231sd %xmm2, %xmm1, %xmm0").extension, X86_EXTENSION_FMA);
	assert_int_equal(CLASS("vaddpd %xmm18, %xmm1, %xmm0").extension, X86_EXTENSION_AVX512);
	assert_int_equal(CLASS("kmovw %k1, %eax").extension, X86_EXTENSION_AVX512);
}

static void bytes_are_those_that_move(void **state)
{
	(void)state;
	assert_moves("addl $1, (%rax)", 4, 4);
	assert_moves("vmovups %zmm0, (%rax)", 0, 64);
	assert_moves("vaddpd (%rax){1to8}, %zmm1, %zmm0", 8, 0);
	assert_moves("pushq (%rax)", 8, 8);
	assert_moves("ret", 8, 0);
	assert_moves("lea 8(%rax), %rbx", 0, 0);
	assert_moves("nopw 0(%rax,%rax)", 0, 0);
	assert_moves("prefetcht0 (%rax)", 0, 0);
	assert_moves("clflush (%rax)", 0, 0);
	assert_moves("rep movsq", 8, 8);
	assert_moves("vgatherdpd (%rax,%ymm1,8), %zmm0{%k1}", 64, 0);
	assert_moves("vpgatherqd %xmm2, (%rax,%ymm1,4), %xmm0", 16, 0);
	assert_moves("vpscatterdd %zmm0, (%rax,%zmm1,4){%k1}", 0, 64);
	assert_true(CLASS("vmovntpd %ymm0, (%rax)").non_temporal);
	assert_false(CLASS("movntdqa (%rax), %xmm0").non_temporal);
}

static void masks_and_repeats_make_the_work_vary(void **state)
{
	(void)state;
	assert_varies("vaddpd (%rax), %zmm1, %zmm0", X86_FIXED, 0, false);
	assert_varies("vaddpd (%rax), %zmm1, %zmm0{%k1}", X86_BY_OPMASK, 8, true);
	assert_varies("vaddps (%rax){1to16}, %zmm1, %zmm0{%k1}", X86_BY_OPMASK, 16, false);
	assert_varies("vmovdqu8 %zmm0, (%rax){%k1}", X86_BY_OPMASK, 64, true);
	assert_varies("vpermpd (%rax), %zmm1, %zmm0{%k1}", X86_FIXED, 0, false);
	assert_varies("vmaskmovpd (%rax), %ymm1, %ymm0", X86_BY_VECTOR_MASK, 4, true);
	assert_varies("rep stosb", X86_BY_REPEAT, 0, true);
}

static void bytes_that_are_cut_short_do_not_decode(void **state)
{
	struct code code = CODE("", "vaddpd 64(%rax), %zmm1, %zmm0");
	struct x86_instruction instruction;

	(void)state;
	assert_false(x86_decode(code.bytes, code.size_bytes - 1, &instruction));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(flops_follow_width_and_precision),
		cmocka_unit_test(fused_operations_count_twice),
		cmocka_unit_test(integer_simd_and_moves_are_no_arithmetic),
		cmocka_unit_test(a_move_of_one_element_is_scalar),
		cmocka_unit_test(tiles_are_recognised),
		cmocka_unit_test(extensions_are_told_apart),
		cmocka_unit_test(bytes_are_those_that_move),
		cmocka_unit_test(masks_and_repeats_make_the_work_vary),
		cmocka_unit_test(bytes_that_are_cut_short_do_not_decode),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
