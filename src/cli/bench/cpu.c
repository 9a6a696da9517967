#include "cli/bench/cpu.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"
#include "limits/cpu/rows.h"
#include "limits/cpu/study.h"
#include "platform/host/cpu_expression.h"

enum {
	TAKES_SIZE = 1 << 0,
	TAKES_PRECISION = 1 << 1,
	TAKES_ISA = 1 << 2,
	TAKES_STORES = 1 << 3,
	TAKES_VARIANT = TAKES_SIZE | TAKES_PRECISION | TAKES_ISA | TAKES_STORES,
};

static const struct test {
	const char *name;
	const char *title;
	study_function *run;
	unsigned takes;
	const char *kernel; /* of a test that takes one, unless it is given */
} tests[] = {
	{ "limits", "Peak arithmetic, and the bandwidth of each cache and of DRAM",
	  .run = study_limits },
	{ "flops", "Peak arithmetic", study_flops, .takes = TAKES_PRECISION | TAKES_ISA },
	{ "stream", "STREAM-style bandwidth", study_stream, .takes = TAKES_VARIANT },
	{ "sweep", "Bandwidth against working set", study_sweep, TAKES_VARIANT, "load" },
	{ "scaling", "Bandwidth against threads", study_scaling, TAKES_VARIANT, "triad" },
	{ "numa", "Bandwidth and latency between NUMA nodes", study_numa, TAKES_VARIANT, "load" },
	{ "latency", "Load latency against working set", study_latency, .takes = TAKES_SIZE },
	{ "clock", "The core clock under each kind of arithmetic", .run = study_clock },
};

static const struct test kernel_test = { NULL, "Bandwidth of one kernel", study_kernel,
					 .takes = TAKES_VARIANT };

struct spelling {
	const char *name;
	unsigned value;
};

static const struct spelling precisions[] = {
	{ "fp64", PRECISION_FP64 },   { "fp32", PRECISION_FP32 },
	{ "double", PRECISION_FP64 }, { "single", PRECISION_FP32 },
	{ "float", PRECISION_FP32 },  { "dp", PRECISION_FP64 },
	{ "sp", PRECISION_FP32 },     { 0 },
};

static const struct spelling stores[] = {
	{ "ordinary", STORES_ORDINARY },
	{ "non-temporal", STORES_NON_TEMPORAL },
	{ "nontemporal", STORES_NON_TEMPORAL },
	{ "nt", STORES_NON_TEMPORAL },
	{ 0 },
};

static const struct test *find_test(const char *name)
{
	if (!name)
		return &tests[0];
	for (size_t i = 0; i < ARRAY_LENGTH(tests); i++)
		if (strcasecmp(tests[i].name, name) == 0)
			return &tests[i];
	return stream_kernel_named(name) ? &kernel_test : NULL;
}

bool bench_cpu_knows(const char *test)
{
	return find_test(test) != NULL;
}

const char *bench_cpu_nearest(const char *typed)
{
	const char *nearest = NULL;
	size_t least = 3;

	for (size_t i = 0; i < ARRAY_LENGTH(tests) + STREAM_KERNEL_COUNT; i++) {
		const char *name = i < ARRAY_LENGTH(tests) ?
					   tests[i].name :
					   stream_kernels[i - ARRAY_LENGTH(tests)].name;

		if (text_distance(typed, name) < least) {
			least = text_distance(typed, name);
			nearest = name;
		}
	}
	return nearest;
}

/* An option that a test would ignore is refused: its user would misread the figures. */
static int check_options(const struct test *test, const struct bench_options *options,
			 struct error *err)
{
	const struct {
		bool given;
		bool taken;
		const char *name;
	} all[] = {
		{ options->kernel != NULL, test->kernel != NULL, "second word" },
		{ options->size_bytes != 0, test->takes & TAKES_SIZE, "--size" },
		{ options->precision != NULL, test->takes & TAKES_PRECISION, "--precision" },
		{ options->isa != NULL, test->takes & TAKES_ISA, "--isa" },
		{ options->stores != NULL, test->takes & TAKES_STORES, "--stores" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(all); i++)
		if (all[i].given && !all[i].taken)
			return error_set(err, EINVAL, "'bench %s' takes no %s on a CPU; see %s",
					 options->test ? options->test : test->name, all[i].name,
					 "'hwassay bench --help'");
	return 0;
}

/* Sets the flag that `typed` names, if it was given. The first two spellings are the usual ones. */
static int choose(const char *option, const char *typed, const struct spelling *spellings,
		  bool *flags, struct error *err)
{
	if (!typed)
		return 0;
	for (const struct spelling *spelling = spellings; spelling->name; spelling++) {
		if (strcasecmp(spelling->name, typed) == 0) {
			flags[spelling->value] = true;
			return 0;
		}
	}
	return error_set(err, EINVAL, "%s is %s or %s on a CPU, not '%s'", option,
			 spellings[0].name, spellings[1].name, typed);
}

static int choose_kernel(const char *typed, struct study_request *request, struct error *err)
{
	request->kernel = typed ? stream_kernel_named(typed) : NULL;
	if (request->kernel || !typed)
		return 0;
	error_format(err, "unknown kernel '%.100s'; there are", typed);
	for (size_t i = 0; i < STREAM_KERNEL_COUNT; i++)
		error_format(err, "%s%s %s", err->message, i ? "," : "", stream_kernels[i].name);
	return -EINVAL;
}

static int choose_isa(const char *typed, struct study_request *request, struct error *err)
{
	request->isa = typed ? stream_isa_named(typed) : NULL;
	if (request->isa || !typed)
		return 0;
	error_format(err, "unknown instruction set '%.100s'; there are", typed);
	for (const struct stream_isa *isa = stream_isas; isa->name; isa++)
		if (!isa->partial)
			error_format(err, "%s%s %s", err->message, isa == stream_isas ? "" : ",",
				     isa->name);
	return -EINVAL;
}

static int choose_variant(const struct test *test, const struct bench_options *options,
			  struct study_request *request, struct error *err)
{
	const char *kernel = options->kernel ? options->kernel : test->kernel;

	if (choose_kernel(test == &kernel_test ? options->test : kernel, request, err) < 0 ||
	    choose_isa(options->isa, request, err) < 0 ||
	    choose("--precision", options->precision, precisions, request->precisions, err) < 0 ||
	    choose("--stores", options->stores, stores, request->stores, err) < 0)
		return -EINVAL;
	if (options->stores && request->kernel && !request->kernel->stores)
		return error_set(err, EINVAL, "%s stores nothing, so --stores does not apply",
				 request->kernel->name);
	request->size_bytes = options->size_bytes;
	return 0;
}

static int choose_cpus(const struct bench_options *options, struct study_request *request,
		       struct document *document, struct error *err)
{
	struct cpu_list *cpus = &request->cpus;
	struct cpu_surprises surprises;
	char *remark;
	int rc;

	if (!options->cpus) {
		if (options->threads)
			*cpus = topology_place(request->topology, options->threads);
		return 0;
	}
	rc = cpu_expression_parse_noting(request->topology, options->cpus, CPU_NUMBERS_ARE_IDS,
					 cpus, &surprises, err);
	remark = rc == 0 ? cpu_surprises_describe(&surprises, options->cpus, cpus) : NULL;
	if (remark)
		document_add_remark(document, FINDING_WARNING, "cpus-wrap", "%s.", remark);
	free(remark);
	if (rc == 0 && options->threads > cpus->count)
		return error_set(err, EINVAL, "--threads is %zu, but --cpus names only %zu",
				 (size_t)options->threads, cpus->count);
	if (rc == 0 && options->threads)
		cpus->count = options->threads;
	return rc;
}

int bench_cpu(const struct bench_options *options, struct document *document, struct error *err)
{
	const struct test *test = find_test(options->test);
	struct topology topology = { 0 };
	struct study_request request = { .topology = &topology };
	int rc = check_options(test, options, err);

	if (rc == 0)
		rc = choose_variant(test, options, &request, err);
	if (rc == 0)
		rc = topology_load(&topology, err);
	if (rc == 0)
		rc = choose_cpus(options, &request, document, err);
	if (rc == 0) {
		document_set_title(document, "%s", test->title);
		rc = test->run(&request, document, err);
	}
	free(request.cpus.ids);
	topology_release(&topology);
	return rc;
}

/* clang-format off */
#define LABEL(label, title, its_type) \
	{ .name = (label), .heading = (title), .role = COLUMN_LABEL, .type = (its_type) }
/* clang-format on */

static void list_kernels(struct document *document)
{
	static const struct column columns[] = {
		ROWS_TEXT_KEY("kernel"),
		LABEL("formula", NULL, TYPE_TEXT),
		LABEL("arrays", NULL, TYPE_INT),
		LABEL("requested_bytes", "bytes", TYPE_INT),
		LABEL("traffic_bytes", "with write-allocate", TYPE_INT),
		LABEL("flops", "FLOPs", TYPE_INT),
	};
	struct table *table =
		document_add_table(document, "kernels", "Kernels", columns, ARRAY_LENGTH(columns));

	table_set_caption(table, "Counts are for one fp64 element.");
	for (size_t i = 0; i < STREAM_KERNEL_COUNT; i++) {
		const struct stream_kernel *kernel = &stream_kernels[i];
		int64_t element_bytes = precision_bytes(PRECISION_FP64);
		struct row *row = table_add_row(table);

		row_set_text(row, "kernel", kernel->name);
		row_set_text(row, "formula", kernel->formula);
		row_set_int(row, "arrays", kernel->arrays);
		row_set_int(row, "requested_bytes", element_bytes * stream_requested(kernel));
		row_set_int(row, "traffic_bytes",
			    element_bytes * stream_traffic(kernel, STORES_ORDINARY));
		row_set_int(row, "flops", kernel->flops);
	}
}

static void list_isas(struct document *document)
{
	static const struct column columns[] = {
		ROWS_TEXT_KEY("isa"),
		LABEL("width", NULL, TYPE_TEXT),
		LABEL("fma", "FMA", TYPE_BOOL),
		LABEL("runs_here", "runs here", TYPE_BOOL),
	};
	struct table *table = document_add_table(document, "isas", "Instruction sets", columns,
						 ARRAY_LENGTH(columns));
	struct cpu_model model;

	cpu_model_detect(&model);
	for (const struct stream_isa *isa = stream_isas; isa->name; isa++) {
		struct row *row;

		if (isa->partial)
			continue;
		row = table_add_row(table);
		row_set_text(row, "isa", isa->name);
		row_set_text(row, "width", cpu_width_name(isa->width));
		row_set_bool(row, "fma", isa->fused);
		row_set_bool(row, "runs_here", stream_isa_runs_on(isa, &model));
	}
}

void bench_cpu_list(struct document *document)
{
	static const struct column columns[] = { ROWS_TEXT_KEY("test"),
						 LABEL("measures", NULL, TYPE_TEXT) };
	struct table *table =
		document_add_table(document, "tests", "Tests", columns, ARRAY_LENGTH(columns));

	document_set_title(document, "What bench can run on a CPU");
	for (size_t i = 0; i < ARRAY_LENGTH(tests); i++) {
		struct row *row = table_add_row(table);

		row_set_text(row, "test", tests[i].name);
		row_set_text(row, "measures", tests[i].title);
	}
	list_kernels(document);
	list_isas(document);
}
