#include "verdict/gpu/roofs.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "limits/gpu/unit_rates.h"
#include "verdict/roofs.h"

const char *gpu_roofs_measured_as(const struct document *limits, const char *name)
{
	const struct table *devices = limits ? document_table(limits, "gpu_devices") : NULL;

	for (size_t i = 0; devices && i < devices->row_count; i++) {
		const struct roofs_scope scope = { row_text(devices->rows[i], "device"), 0 };

		if (scope.device && text_equal(row_text(devices->rows[i], "name"), name) &&
		    roofs_find_bandwidth(limits, &scope, ROOF_DRAM).rate > 0)
			return scope.device;
	}
	return NULL;
}

static double or_zero(struct gpu_rate rate)
{
	return isnan(rate.per_cycle) ? 0 : rate.per_cycle;
}

static void take_claims(struct gpu_roofs *roofs, const struct gpu_architecture *architecture)
{
	const struct gpu_rate *rates = architecture->rates;
	double cycles = roofs->unit_cycles_per_second;
	double *plain = roofs->plain_flops_per_second;

	roofs->instructions_per_second = architecture->simds * cycles;
	roofs->special_instructions_per_second =
		or_zero(rates[GPU_TRANSCENDENTAL]) / GPU_WARP * cycles;
	plain[CUDA_FP64] = GPU_FLOPS_OF_FMA * or_zero(rates[GPU_FP64_FMA]) * cycles;
	plain[CUDA_FP32] = GPU_FLOPS_OF_FMA * or_zero(rates[GPU_FP32_FMA]) * cycles;
	plain[CUDA_FP16] = GPU_FLOPS_OF_FMA * or_zero(rates[GPU_FP16_FMA]) * cycles;
	for (enum cuda_precision precision = 0; precision < CUDA_PRECISION_COUNT; precision++) {
		char *column = text_format("mma_%s", cuda_precision_name(precision));

		roofs->tensor_flops_per_second[precision] =
			or_zero(gpu_unit_rate(architecture->id, column)) * cycles;
		free(column);
	}
}

static void take_rate(double *rate, struct roof_evidence evidence)
{
	if (evidence.rate > 0 && !(evidence.is_disturbed && *rate > 0))
		*rate = evidence.rate;
}

static void take_measured(struct gpu_roofs *roofs, const struct document *limits)
{
	const struct roofs_scope scope = { roofs->measured_as, 0 };
	const struct row *loaded = roofs_find_flops(limits, &scope, "bf16", "*", "*mma").row;
	double hertz = loaded ? row_optional_real(loaded, "hertz") : NAN;

	if (hertz > 0)
		roofs->clock_share_under_load = fmin(hertz * (double)roofs->device->facts.units /
							     roofs->unit_cycles_per_second,
						     1);
	for (enum cuda_precision precision = 0; precision < CUDA_PRECISION_COUNT; precision++) {
		const char *name = cuda_precision_name(precision);

		take_rate(&roofs->plain_flops_per_second[precision],
			  roofs_find_flops(limits, &scope, name, "*", "!(*mma)"));
		take_rate(&roofs->tensor_flops_per_second[precision],
			  roofs_find_flops(limits, &scope, name, "*", "*mma"));
	}
	take_rate(&roofs->dram_bytes_per_second, roofs_find_bandwidth(limits, &scope, ROOF_DRAM));
	take_rate(&roofs->l2_bytes_per_second, roofs_find_bandwidth(limits, &scope, ROOF_L2));
}

struct gpu_roofs gpu_roofs_of(const struct gpu_device *device, const struct document *limits)
{
	const struct cuda_log_device *facts = &device->facts;
	const struct gpu_identity identity = { .nvidia_major = (unsigned)facts->major,
					       .nvidia_minor = (unsigned)facts->minor };
	struct gpu_roofs roofs = {
		.device = device,
		.clock_share_under_load = 1,
		.measured_as = gpu_roofs_measured_as(limits, device->name),
		.dram_bytes_per_second = (double)facts->memory_bytes_per_second,
		.unit_cycles_per_second = (double)facts->units * (double)facts->kilohertz * 1000,
	};
	struct gpu_architecture architecture;

	if (gpu_architecture_recognise(&identity, &architecture))
		take_claims(&roofs, &architecture);
	if (roofs.measured_as)
		take_measured(&roofs, limits);
	roofs.plain_flops_per_second[CUDA_BF16] = roofs.plain_flops_per_second[CUDA_FP16];
	return roofs;
}
