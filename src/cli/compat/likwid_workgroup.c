#include "cli/compat/likwid_workgroup.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/terminal.h"
#include "platform/host/cpu_expression.h"

/* All of the domain if `selection`, which is THREADS[:CHUNK:STRIDE], is NULL. */
static int select_cpus(const struct topology *topology, char *domain, const char *selection,
		       struct cpu_list *cpus, struct error *err)
{
	struct cpu_surprises surprises;
	char *expression;
	char *remark;
	int rc;

	domain = text_trim(domain);
	if (!isalpha((unsigned char)*domain) || strchr(domain, '@') ||
	    (selection && strchr(selection, '@')))
		return error_set(err, EINVAL,
				 "expected one domain, such as N or S0; -p lists them");
	expression = selection ? text_format("E:%s:%s", domain, selection) : text_copy(domain);
	rc = cpu_expression_parse_noting(topology, expression, CPU_NUMBERS_AS_LIKWID, cpus,
					 &surprises, err);
	remark = rc == 0 ? cpu_surprises_describe(&surprises, expression, cpus) : NULL;
	if (remark)
		terminal_say("%s", remark);
	free(remark);
	free(expression);
	return rc;
}

static int first_cpu_of(const struct topology *topology, char *domain, int *cpu, struct error *err)
{
	struct cpu_list cpus = { 0 };
	int rc = select_cpus(topology, domain, NULL, &cpus, err);

	if (rc == 0)
		*cpu = (int)cpus.ids[0];
	free(cpus.ids);
	return rc;
}

/* LIKWID's copy and daxpy write their second stream; our kernels write the first array. */
static unsigned array_of_stream(const struct stream_kernel *kernel, unsigned stream)
{
	return kernel->arrays == 2 && kernel->stores ? 1 - stream : stream;
}

static int place_streams(const struct topology *topology, const struct stream_kernel *kernel,
			 char *placements, struct steady_thread *thread, struct error *err)
{
	for (char *rest; (rest = strsep(&placements, ","));) {
		const char *number = strsep(&rest, ":");
		char *domain = strsep(&rest, ":");
		uint64_t stream, offset = 0;

		if (!domain || text_parse_u64(number, &stream) < 0 || stream >= kernel->arrays)
			return error_set(err, EINVAL,
					 "expected STREAM:DOMAIN, with a stream below %u",
					 kernel->arrays);
		if (rest && (text_parse_u64(rest, &offset) < 0 || offset))
			return error_set(
				err, EINVAL,
				"a stream's offset must be 0: hwassay staggers the arrays");
		if (first_cpu_of(topology, domain,
				 &thread->toucher[array_of_stream(kernel, (unsigned)stream)],
				 err) < 0)
			return -EINVAL;
	}
	return 0;
}

static int share_out(const char *size, const struct likwid_kernel *kernel,
		     struct likwid_workgroup *group, struct steady_thread *thread,
		     struct error *err)
{
	uint64_t element_bytes = precision_bytes(kernel->variant.precision);
	uint64_t step = kernel->stride * group->thread_count, bytes;
	unsigned arrays = kernel->variant.kernel->arrays;

	if (unit_parse_size(size, &bytes, err) < 0)
		return -EINVAL;
	group->asked_elements = bytes / arrays / element_bytes;
	group->elements = group->asked_elements / step * step;
	thread->array_bytes = group->elements / group->thread_count * element_bytes;
	if (group->elements)
		return 0;
	return error_set(err, EINVAL, "the size is too small: %s needs %s B here", kernel->name,
			 unit_format_exact((int64_t)(step * arrays * element_bytes)).text);
}

static int parse(const struct topology *topology, const struct likwid_kernel *kernel,
		 struct likwid_workgroup *group, char *text, struct cpu_list *cpus,
		 struct steady_thread *thread, struct error *err)
{
	char *selection = strsep(&text, "-");
	char *domain = strsep(&selection, ":");
	const char *size = strsep(&selection, ":");
	int toucher = STEADY_TOUCHED_BY_OWNER;

	if (!size)
		return error_set(err, EINVAL, "expected DOMAIN:SIZE[:THREADS[:CHUNK:STRIDE]]");
	if (text && group->touched_by_owners)
		return error_set(err, EINVAL, "only -w can place streams");
	if (select_cpus(topology, domain, selection, cpus, err) < 0 ||
	    (!group->touched_by_owners && first_cpu_of(topology, domain, &toucher, err) < 0))
		return -EINVAL;
	group->thread_count = cpus->count;
	for (size_t i = 0; i < STREAM_MOST_ARRAYS; i++)
		thread->toucher[i] = toucher;
	if (place_streams(topology, kernel->variant.kernel, text, thread, err) < 0)
		return -EINVAL;
	return share_out(size, kernel, group, thread, err);
}

int likwid_workgroup_add(const struct topology *topology, const struct likwid_kernel *kernel,
			 struct likwid_workgroup *group, struct steady_thread **threads,
			 size_t *thread_count, struct error *err)
{
	char *text = text_copy(group->text);
	struct steady_thread thread = { 0 };
	struct cpu_list cpus = { 0 };
	int rc = parse(topology, kernel, group, text, &cpus, &thread, err);

	for (size_t i = 0; rc == 0 && i < cpus.count; i++) {
		thread.cpu = cpus.ids[i];
		*ARRAY_APPEND(*threads, *thread_count) = thread;
	}
	if (rc < 0)
		error_prefix(err, "workgroup '%.100s'", group->text);
	free(cpus.ids);
	free(text);
	return rc;
}
