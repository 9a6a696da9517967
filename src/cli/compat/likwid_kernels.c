#include "cli/compat/likwid_kernels.h"

#include <errno.h>
#include <strings.h>

#include "base/text.h"
#include "base/tsv.h"

extern const char embedded_likwid_bench_tsv[];

/* False if this build lacks the instruction set, or its kind of store. */
static bool read_kernel(const struct tsv *table, size_t row, struct likwid_kernel *kernel)
{
	struct stream_variant *variant = &kernel->variant;
	const struct stream_isa *isa = stream_isas;
	bool is_fp32 = text_equal(tsv_text(table, row, "precision"), "fp32");
	bool is_ordinary = text_equal(tsv_text(table, row, "stores"), "ordinary");

	while (isa->name && !text_equal(isa->name, tsv_text(table, row, "isa")))
		isa++;
	if (!isa->name)
		return false;
	snprintf(kernel->name, sizeof(kernel->name), "%s", tsv_text(table, row, "name"));
	kernel->stride = (unsigned)tsv_real(table, row, "stride");
	variant->kernel = stream_kernels;
	while (!text_equal(variant->kernel->name, tsv_text(table, row, "kernel")))
		variant->kernel++;
	variant->precision = is_fp32 ? PRECISION_FP32 : PRECISION_FP64;
	variant->isa = isa;
	variant->loop = stream_plain_loop(isa->sets[variant->precision], variant->kernel->id,
					  is_ordinary ? STORES_ORDINARY : STORES_NON_TEMPORAL);
	return variant->loop != NULL;
}

int likwid_kernel_find(const char *name, struct likwid_kernel *kernel, struct error *err)
{
	struct tsv table;
	bool found = false;

	tsv_open(&table, embedded_likwid_bench_tsv);
	for (size_t row = 0; row < table.row_count && !found; row++)
		found = strcasecmp(tsv_text(&table, row, "name"), name) == 0 &&
			read_kernel(&table, row, kernel);
	tsv_close(&table);
	return found ? 0 : error_set(err, EINVAL, "Unknown test case %.100s; -a lists them", name);
}

static void print_description(const struct stream_variant *variant, FILE *out)
{
	bool fuses = variant->isa->fused && variant->kernel->flops > 1;

	fprintf(out, "%s-precision %s, ",
		variant->precision == PRECISION_FP64 ? "Double" : "Single",
		variant->kernel->formula);
	fprintf(out, "%s%s%s%s\n", cpu_width_name(variant->isa->width),
		variant->isa->width == CPU_WIDTH_SCALAR ? "" : "-bit", fuses ? ", FMA" : "",
		variant->loop->stores == STORES_ORDINARY ? "" : ", non-temporal stores");
}

void likwid_kernels_list(FILE *out)
{
	struct likwid_kernel kernel;
	struct tsv table;

	tsv_open(&table, embedded_likwid_bench_tsv);
	for (size_t row = 0; row < table.row_count; row++) {
		if (!read_kernel(&table, row, &kernel))
			continue;
		fprintf(out, "%s - ", kernel.name);
		print_description(&kernel.variant, out);
	}
	tsv_close(&table);
}

void likwid_kernel_describe(const struct likwid_kernel *kernel, FILE *out)
{
	const struct stream_variant *variant = &kernel->variant;
	unsigned element_bytes = precision_bytes(variant->precision);

	fprintf(out, "Name: %s\nDescription: ", kernel->name);
	print_description(variant, out);
	fprintf(out, "Number of streams: %u\n", variant->kernel->arrays);
	fprintf(out, "Loop stride: %u\n", kernel->stride);
	fprintf(out, "Data Type: %s precision float\n",
		variant->precision == PRECISION_FP64 ? "Double" : "Single");
	fprintf(out, "Flops per element: %u\n", stream_flops(variant->kernel, variant->isa));
	fprintf(out, "Bytes per element: %u\n", stream_requested(variant->kernel) * element_bytes);
	fprintf(out, "Load bytes per element: %u\n", variant->kernel->loads * element_bytes);
	fprintf(out, "Store bytes per element: %u\n", variant->kernel->stores * element_bytes);
	fprintf(out, "Load Ops: %u\n", variant->kernel->loads);
	fprintf(out, "Store Ops: %u\n", variant->kernel->stores);
}
