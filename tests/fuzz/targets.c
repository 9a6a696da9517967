/* The parsers of what users type. */
#include "fuzz/targets.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/expression.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/units.h"
#include "platform/host/cpu_expression.h"
#include "support/machine.h"
#include "usage/banks/index.h"
#include "usage/pmu/event.h"

#define SEEDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

const char *fuzz_as_file(const char *text, size_t size_bytes)
{
	static char path[32];
	static int fd = -1;

	if (fd >= 0)
		close(fd);
	fd = memfd_create("input", MFD_CLOEXEC);
	fuzz_require(file_write_fd(fd, text, size_bytes) == 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

static bool run_integer(const char *text, size_t size_bytes)
{
	struct expression *expression;
	struct error err = { "" };
	int64_t *values;
	int64_t result;

	if (!fuzz_accepted(expression_parse(text, EXPRESSION_INTEGER, &expression, &err), &err))
		return false;
	values = memory_alloc(expression_name_count(expression), sizeof(*values));
	for (size_t i = 0; i < expression_name_count(expression); i++)
		values[i] = size_bytes % 2 ? INT64_MIN + (int64_t)i : (int64_t)i - 1;
	fuzz_accepted(expression_integer(expression, values, &result, &err), &err);
	free(values);
	expression_free(expression);
	return true;
}

static bool run_formula(const char *text, size_t size_bytes)
{
	struct expression *expression;
	struct error err = { "" };
	double *values;

	if (!fuzz_accepted(expression_parse(text, EXPRESSION_REAL, &expression, &err), &err))
		return false;
	values = memory_alloc(expression_name_count(expression), sizeof(*values));
	for (size_t i = 0; i < expression_name_count(expression); i++)
		values[i] = (double)(i * size_bytes);
	fuzz_require(!isinf(expression_real(expression, values)));
	free(values);
	expression_free(expression);
	return true;
}

static bool run_quantity(const char *text, size_t size_bytes)
{
	struct error err = { "" };
	uint64_t bytes;
	double seconds = 0;
	double hertz = 0;
	bool accepted = fuzz_accepted(unit_parse_size(text, &bytes, &err), &err);

	(void)size_bytes;
	if (fuzz_accepted(unit_parse_duration(text, &seconds, &err), &err)) {
		fuzz_require(isfinite(seconds) && seconds >= 0);
		accepted = true;
	}
	if (fuzz_accepted(unit_parse_frequency(text, &hertz, &err), &err)) {
		fuzz_require(isfinite(hertz) && hertz >= 0);
		accepted = true;
	}
	return accepted;
}

/* The result names allowed CPUs only, and reads back as it is written out. */
static bool run_cpus(const char *text, size_t size_bytes)
{
	static struct topology topology;
	struct error err = { "" };
	struct cpu_list again;
	struct cpu_list cpus;
	char *written;

	if (!topology.cpu_count)
		fuzz_require(machine_load("pack:2 numa:2 l3:1(size=32MiB) core:4 pu:2",
					  "0-20,24-31", &topology));
	if (!fuzz_accepted(cpu_expression_parse(&topology, text, size_bytes % 2, &cpus, &err),
			   &err))
		return false;
	fuzz_require(cpus.count > 0 && cpus.count <= CPU_EXPRESSION_LIMIT);
	for (size_t i = 0; i < cpus.count; i++)
		fuzz_require(topology_cpu(&topology, cpus.ids[i]));
	written = cpu_list_format(&cpus);
	fuzz_require(cpu_expression_parse(&topology, written, CPU_NUMBERS_ARE_IDS, &again, &err) ==
		     0);
	fuzz_require(again.count == cpus.count &&
		     memcmp(again.ids, cpus.ids, cpus.count * sizeof(*cpus.ids)) == 0);
	free(written);
	free(again.ids);
	free(cpus.ids);
	return true;
}

static bool run_events(const char *text, size_t size_bytes)
{
	static struct pmu_machine machines[2];
	static bool are_open;
	struct pmu_event_text *items = NULL;
	struct pmu_events events = { 0 };
	struct error err = { "" };
	size_t count = 0;
	bool accepted;

	for (size_t i = 0; !are_open && i < ARRAY_LENGTH(machines); i++)
		fuzz_require(
			pmu_machine_open(&machines[i],
					 &(struct pmu_machine_choice){ .cpu = i ? "icx" : "zen3" },
					 false, &err) == 0);
	are_open = true;
	accepted = fuzz_accepted(pmu_event_split(&machines[0], text, &items, &count, &err), &err);
	for (size_t i = 0; accepted && i < count; i++)
		accepted = fuzz_accepted(
			pmu_event_parse(&machines[size_bytes % 2], items[i].text, &events, &err),
			&err);
	for (size_t i = 0; i < events.count; i++)
		free(pmu_event_perf_argument(&events.items[i]));
	free(events.items);
	free(items);
	return accepted;
}

/* Three lines: an index, an array's declaration and a definition. */
static bool run_index(const char *text, size_t size_bytes)
{
	char *copy = text_copy(text);
	char *rest = copy;
	char *index = strsep(&rest, "\n");
	char *array = strsep(&rest, "\n");
	const struct bank_index_request request = {
		.expressions = { &index, 1 },
		.arrays = { &array, array && *array },
		.definitions = { &rest, rest != NULL },
		.group = { 8, 4, 1 },
	};
	struct bank_trace trace = { 0 };
	struct error err = { "" };
	bool accepted = fuzz_accepted(bank_index_trace(&request, 32, &trace, &err), &err);

	(void)size_bytes;
	bank_trace_release(&trace);
	free(copy);
	return accepted;
}

/* A word a line. No text before it may keep a variable from being masked. */
static bool run_secrets(const char *text, size_t size_bytes)
{
	char *copy = text_format("%s\nAPI_KEY=value", text);
	char *rest = copy;
	char **words = NULL;
	size_t count = 0;
	bool has_url;

	(void)size_bytes;
	do
		*ARRAY_APPEND(words, count) = text_copy(strsep(&rest, "\n"));
	while (rest);
	secret_mask_words(words, count);
	fuzz_require(text_ends_with(words[count - 1], SECRET_MASK));
	while (count)
		free(words[--count]);
	free(words);
	free(copy);
	free(secret_mask_prose(text));
	free(secret_mask_code(text));
	copy = secret_mask_script(text);
	has_url = strstr(copy, SECRET_MASK "@");
	free(copy);
	return has_url;
}

static const struct fuzz_target secrets = {
	.name = "secrets",
	.run = run_secrets,
	.seeds = SEEDS("env\nTOKEN=a b\n--password\nc\npostgres://u:p@h:5/d?sig=1&x=2",
		       "sh\n-c\nKEY=$(cat \"k\") curl -u a:b -H 'X-Auth: c' -d '{\"pw\": 1}'"),
};

static const struct fuzz_target integers = {
	.name = "integers",
	.run = run_integer,
	.seeds = SEEDS("(lid * 33 + k % 4) ^ (lid >> 5)", "min(a, -b) / abs(c) << 0x3fu",
		       "a < b ? (uchar)~a : mad24(threadIdx.x, 2, get_local_id(0)) && !b"),
};

static const struct fuzz_target formulas = {
	.name = "formulas",
	.run = run_formula,
	.seeds = SEEDS("1.0E-06*(PMC0*2.0+PMC1)/time", "max(a, b)^2 % sqrt(sum(a, 1))",
		       "a >= b ? log(a) : pow(-b, 0.5)"),
};

static const struct fuzz_target quantities = {
	.name = "quantities",
	.run = run_quantity,
	.seeds = SEEDS("1.5 GiB", "512k", "4096", "200ms", "2min", "925MHz", "1e3 GB"),
};

static const struct fuzz_target cpu_lists = {
	.name = "cpus",
	.run = run_cpus,
	.seeds = SEEDS("0,2,4-7", "S0:0-3@S1:0", "L:N:3-0", "E:N:4:1:2:1", "M:scatter:4",
		       "S:balanced", "C:cbalanced:6"),
};

static const struct fuzz_target event_lists = {
	.name = "events",
	.run = run_events,
	.seeds = SEEDS("cycles:u,{instructions,r3807}:k", "cpu/event=0xc0,umask=1,inv,name=x/u",
		       "amd_df/event=0x107,umask=0x38/", "DRAM_CHANNEL_4:DFC0", "L1-dcache-loads",
		       "RETIRED_INSTRUCTIONS:PMC0:THRESHOLD=0x2", "inst_retired.any"),
};

static const struct fuzz_target indexes = {
	.name = "indexes",
	.run = run_index,
	.seeds =
		SEEDS("lid * 2", "store tile[lx][ly + k]\n__local float4 tile[32][32 + 1];\nk=0..3",
		      "buf[lid % N]\ndouble buf[N]\nN=16",
		      "s[F(static_cast<int>(get_global_id(0u)))]\nint s[999]\nF(a)=__popc(a)",
		      "(size_t)threadIdx.x * sizeof(s[0])\nint s[999]"),
};

const struct fuzz_target *const fuzz_targets[] = {
	&integers,
	&formulas,
	&quantities,
	&cpu_lists,
	&event_lists,
	&indexes,
	&secrets,
	&fuzz_document,
	&fuzz_dump,
	&fuzz_group_file,
	&fuzz_perf_map,
	&fuzz_jitdump,
	&fuzz_gdb_file,
	&fuzz_python_record,
	&fuzz_python_memory,
	&fuzz_line_table,
	&fuzz_go_functions,
	&fuzz_code,
	&fuzz_function_name,
	&fuzz_cuda_log,
	&fuzz_cuda_listing,
#ifdef __x86_64__
	&fuzz_trace,
#endif
	NULL,
};
