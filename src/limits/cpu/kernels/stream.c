#include "limits/cpu/kernels/stream.h"

#include <strings.h>

#include "base/text.h"

/* clang-format off */
const struct stream_kernel stream_kernels[STREAM_ALL_KERNELS] = {
	/* arrays, loads, stores, FLOPs */
	{ STREAM_LOAD,      "load",      "a[i]",                      1, 1, 0, 0 },
	{ STREAM_STORE,     "store",     "a[i] = s",                  1, 0, 1, 0 },
	{ STREAM_COPY,      "copy",      "a[i] = b[i]",               2, 1, 1, 0 },
	{ STREAM_SCALE,     "scale",     "a[i] = s * b[i]",           2, 1, 1, 1 },
	{ STREAM_ADD,       "add",       "a[i] = b[i] + c[i]",        3, 2, 1, 1 },
	{ STREAM_UPDATE,    "update",    "a[i] = -a[i]",              1, 1, 1, 0 },
	{ STREAM_SUM,       "sum",       "r += a[i]",                 1, 1, 0, 1 },
	{ STREAM_DOT,       "dot",       "r += a[i] * b[i]",          2, 2, 0, 2 },
	{ STREAM_DAXPY,     "daxpy",     "a[i] += s * b[i]",          2, 2, 1, 2 },
	{ STREAM_TRIAD,     "triad",     "a[i] = b[i] + s * c[i]",    3, 2, 1, 2 },
	{ STREAM_TRIAD4,    "triad4",    "a[i] = b[i] + c[i] * d[i]", 4, 3, 1, 2 },
	{ STREAM_PEAKFLOPS, "peakflops", "r += s * a[i], many times", 1, 1, 0, 30 },
	{ STREAM_PEAK_FMA_ADD,      "fma_add",      "r += s * a[i] and q += a[i], many times", 1, 1, 0, 45 },
	{ STREAM_PEAK_FMA_ADD_ZEN2, "fma_add_zen2", "r += s * a[i] and q += a[i], many times", 1, 1, 0, 20 },
};
/* clang-format on */

#define DECLARE(set) extern const struct stream_set stream_##set##_fp64, stream_##set##_fp32
#define SETS(set) .sets = { &stream_##set##_fp64, &stream_##set##_fp32 }
#define NEEDS(feature) (1U << (feature))

#ifdef __x86_64__
DECLARE(scalar);
DECLARE(sse2);
DECLARE(fma128);
DECLARE(avx);
DECLARE(avx2);
DECLARE(unfused512);
DECLARE(avx512);

const struct stream_isa stream_isas[] = {
	{ "scalar", CPU_WIDTH_SCALAR, SETS(scalar) },
	{ "sse2", CPU_WIDTH_128, SETS(sse2) },
	{ "fma128", CPU_WIDTH_128, .fused = true, .partial = true, .features = NEEDS(CPU_FMA),
	  SETS(fma128) },
	{ "avx", CPU_WIDTH_256, .features = NEEDS(CPU_AVX), SETS(avx) },
	{ "avx2", CPU_WIDTH_256, .fused = true, .features = NEEDS(CPU_AVX2) | NEEDS(CPU_FMA),
	  SETS(avx2) },
	{ "unfused512", CPU_WIDTH_512, .partial = true, .features = NEEDS(CPU_AVX512F),
	  SETS(unfused512) },
	{ "avx512", CPU_WIDTH_512, .fused = true, .features = NEEDS(CPU_AVX512F), SETS(avx512) },
	{ 0 },
};
#else
DECLARE(scalar);
DECLARE(neon);

const struct stream_isa stream_isas[] = {
	{ "scalar", CPU_WIDTH_SCALAR, SETS(scalar) },
	{ "neon", CPU_WIDTH_128, .fused = true, .features = NEEDS(CPU_NEON), SETS(neon) },
	{ 0 },
};
#endif

const struct stream_kernel *stream_kernel_named(const char *name)
{
	for (size_t i = 0; i < STREAM_KERNEL_COUNT; i++)
		if (strcasecmp(stream_kernels[i].name, name) == 0)
			return &stream_kernels[i];
	return NULL;
}

const struct stream_isa *stream_isa_named(const char *name)
{
	for (const struct stream_isa *isa = stream_isas; isa->name; isa++)
		if (!isa->partial && text_same_name(isa->name, name))
			return isa;
	return NULL;
}

const struct stream_loop *stream_plain_loop(const struct stream_set *set,
					    enum stream_kernel_id kernel, enum stream_stores stores)
{
	for (const struct stream_loop *loop = set->loops; loop->run; loop++)
		if (loop->kernel == kernel && loop->stores == stores && stream_loop_is_plain(loop))
			return loop;
	return NULL;
}

bool stream_isa_runs_on(const struct stream_isa *isa, const struct cpu_model *model)
{
	return (model->features & isa->features) == isa->features;
}

bool stream_isa_is_preferred(const struct stream_isa *isa, const struct cpu_model *model)
{
	for (const struct stream_isa *later = isa + 1; later->name; later++)
		if (later->width == isa->width && !later->partial &&
		    stream_isa_runs_on(later, model))
			return false;
	return !isa->partial && stream_isa_runs_on(isa, model);
}

const char *stream_stores_name(enum stream_stores stores)
{
	return stores == STORES_ORDINARY ? "ordinary" : "non-temporal";
}

unsigned stream_flops(const struct stream_kernel *kernel, const struct stream_isa *isa)
{
	if (kernel->id == STREAM_PEAKFLOPS && !isa->fused)
		return isa->width < CPU_WIDTH_256 ? 16 : 15;
	return kernel->flops;
}

unsigned stream_requested(const struct stream_kernel *kernel)
{
	return kernel->loads + kernel->stores;
}

unsigned stream_traffic(const struct stream_kernel *kernel, enum stream_stores stores)
{
	/* A kernel that reads every array has fetched the line already. */
	return stores == STORES_ORDINARY ? kernel->arrays + kernel->stores :
					   stream_requested(kernel);
}
