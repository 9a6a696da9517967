/* Trials of the compiler and the linker. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "claims/ask/visit.h"
#include "claims/live/attempt.h"

#define LINKED_INPUT 20
#define LINKED_RESULT 61

/* Extensions that change the language, and so must define a macro of their name. */
static const char *const language_extensions[] = {
	"cl_khr_fp16",
	"cl_khr_fp64",
	"cl_khr_byte_addressable_store",
	"cl_khr_global_int32_base_atomics",
	"cl_khr_global_int32_extended_atomics",
	"cl_khr_local_int32_base_atomics",
	"cl_khr_local_int32_extended_atomics",
	"cl_khr_int64_base_atomics",
	"cl_khr_int64_extended_atomics",
	"cl_khr_3d_image_writes",
	"cl_khr_depth_images",
	"cl_khr_mipmap_image",
	"cl_khr_mipmap_image_writes",
	"cl_khr_subgroups",
	"cl_khr_subgroup_ballot",
	"cl_khr_subgroup_extended_types",
	"cl_khr_subgroup_rotate",
	"cl_khr_subgroup_shuffle",
	"cl_khr_subgroup_shuffle_relative",
	"cl_khr_extended_bit_ops",
	"cl_khr_integer_dot_product",
};

/* The optional features of OpenCL C 3.0 itself. */
static const char *const core_features[] = {
	"__opencl_c_3d_image_writes",
	"__opencl_c_atomic_order_acq_rel",
	"__opencl_c_atomic_order_seq_cst",
	"__opencl_c_atomic_scope_all_devices",
	"__opencl_c_atomic_scope_device",
	"__opencl_c_device_enqueue",
	"__opencl_c_fp64",
	"__opencl_c_generic_address_space",
	"__opencl_c_images",
	"__opencl_c_int64",
	"__opencl_c_pipes",
	"__opencl_c_program_scope_global_variables",
	"__opencl_c_read_write_images",
	"__opencl_c_subgroups",
	"__opencl_c_work_group_collective_functions",
};

void attempt_compiler(const struct live_attempt *attempt)
{
	ask_visit_build_kernel(attempt->session);
}

static int compile(const struct opencl_session *session, const char *source, cl_program *object,
		   struct error *err)
{
	cl_int status = CL_SUCCESS;

	opencl_doing("clCompileProgram");
	*object = cl.clCreateProgramWithSource(session->context, 1, &source, NULL, &status);
	if (status == CL_SUCCESS)
		status = cl.clCompileProgram(*object, 1, &session->device, NULL, 0, NULL, NULL,
					     NULL, NULL);
	return opencl_check(status, "clCompileProgram", err);
}

static int link_and_run(const struct live_attempt *attempt, struct error *err)
{
	static const char *const sources[] = {
		"uint triple_plus_one(uint x) { return 3 * x + 1; }\n",
		"uint triple_plus_one(uint x);\n"
		"kernel void probe(global uint *cell) { *cell = triple_plus_one(*cell); }\n",
	};
	const struct opencl_session *session = attempt->session;
	uint32_t cell = LINKED_INPUT;
	struct live_probe probe = { .data = &cell, .data_bytes = sizeof(cell) };
	cl_program objects[ARRAY_LENGTH(sources)];
	cl_int status = CL_SUCCESS;
	cl_program linked;
	int rc = 0;

	if (!cl.clCompileProgram || !cl.clLinkProgram)
		return error_set(err, ENOTSUP, "there is no clLinkProgram");
	for (size_t i = 0; rc >= 0 && i < ARRAY_LENGTH(sources); i++)
		rc = compile(session, sources[i], &objects[i], err);
	if (rc < 0)
		return rc;
	opencl_doing("clLinkProgram");
	linked = cl.clLinkProgram(session->context, 1, &session->device, NULL,
				  ARRAY_LENGTH(objects), objects, NULL, NULL, &status);
	if (status != CL_SUCCESS)
		return opencl_check(status, "clLinkProgram", err);
	probe.kernel = cl.clCreateKernel(linked, "probe", &status);
	rc = status == CL_SUCCESS ? live_probe_run(attempt, &probe, err) :
				    opencl_check(status, "clCreateKernel", err);
	if (rc >= 0 && cell != LINKED_RESULT)
		return error_set(err, EIO, "the linked kernel gave %u, not %d", cell,
				 LINKED_RESULT);
	return rc;
}

void attempt_linker(const struct live_attempt *attempt)
{
	bool is_claimed = claimant_number(attempt->device, attempt->query);
	struct error err;
	bool works = link_and_run(attempt, &err) >= 0;

	ATTEMPT_CONCLUDE(attempt, truth_of(works == is_claimed),
			 is_claimed ? "two objects link and run" : "CL_TRUE, since it can", "%s",
			 works ? "linked two objects and ran them" : err.message);
}

/* __OPENCL_C_VERSION__ came with 1.2. */
static int compile_as(const struct live_attempt *attempt, uint64_t version, struct error *err)
{
	unsigned major = CLAIM_MAJOR(version);
	unsigned minor = CLAIM_MINOR(version);
	char *options = text_format("-cl-std=CL%u.%u", major, minor);
	char *source = text_format("#if %d && __OPENCL_C_VERSION__ != %u\n"
				   "#error __OPENCL_C_VERSION__ names another version\n"
				   "#endif\n"
				   "kernel void probe(global uint *cell) { *cell += 1; }\n",
				   version >= CLAIM_VERSION(1, 2), 100 * major + 10 * minor);
	int rc = live_probe_build(
		attempt, &(struct live_probe){ .source = source, .options = options }, err);

	if (rc < 0)
		error_prefix(err, "%s", options);
	free(source);
	free(options);
	return rc;
}

void attempt_language_versions(const struct live_attempt *attempt)
{
	const struct property *property = property_find(attempt->query);
	const struct claim *claim = claimant_claim(attempt->device, property);
	struct claim_item only = { 0 };
	bool is_single = claim_comparable(claim, property, &only.number);
	const struct claim_item *items = is_single ? &only : claim->items;
	char *compiled = NULL;
	char *failures = NULL;

	for (size_t i = 0; i < (is_single ? 1 : claim->item_count); i++) {
		uint64_t version = items[i].number;
		struct error err;

		/* The specification has no -cl-std for 1.0. */
		if (version < CLAIM_VERSION(1, 1))
			continue;
		if (compile_as(attempt, version, &err) < 0)
			text_append(&failures, "%s%s", failures ? "; " : "", err.message);
		else
			text_append(&compiled, "%s %u.%u", compiled ? "," : "compiled as",
				    CLAIM_MAJOR(version), CLAIM_MINOR(version));
	}
	if (failures || compiled)
		ATTEMPT_CONCLUDE(attempt, truth_of(!failures), "each version builds", "%s",
				 failures ?: compiled);
	free(compiled);
	free(failures);
}

static int find_defined(const struct live_attempt *attempt, const char *const *names, size_t count,
			uint32_t *defined, struct error *err)
{
	uint64_t version = claimant_version(attempt->device);
	char *source = text_copy("kernel void probe(global uint *defined) {\n");
	struct live_probe probe = { .data = defined, .data_bytes = count * sizeof(*defined) };
	int rc;

	for (size_t i = 0; i < count; i++)
		text_append(&source, "#ifdef %s\n	defined[%zu] = 1;\n#endif\n", names[i], i);
	text_append(&source, "}\n");
	probe.source = source;
	if (version >= CLAIM_VERSION(2, 0))
		probe.options = version >= CLAIM_VERSION(3, 0) ? "-cl-std=CL3.0" : "-cl-std=CL2.0";
	rc = live_probe_run(attempt, &probe, err);
	free(source);
	return rc;
}

void attempt_macros(const struct live_attempt *attempt)
{
	bool is_features = text_ends_with(attempt->query, "FEATURES");
	const char *const *names = is_features ? core_features : language_extensions;
	size_t count =
		is_features ? ARRAY_LENGTH(core_features) : ARRAY_LENGTH(language_extensions);
	const struct claim *list = claimant_named(attempt->device, attempt->query);
	uint32_t *defined = memory_alloc(count, sizeof(*defined));
	char *differences = NULL;
	size_t listed_count = 0;
	struct error err;
	int rc = find_defined(attempt, names, count, defined, &err);

	for (size_t i = 0; i < count; i++) {
		bool is_listed = claim_lists(list, names[i]) == TRUTH_YES;

		listed_count += is_listed;
		if (is_listed ? !defined[i] : defined[i] && is_features)
			text_append(&differences, "%s%s is %s", differences ? ", " : "", names[i],
				    is_listed ? "listed but not defined" :
						"defined but not listed");
	}
	if (rc < 0)
		ATTEMPT_CONCLUDE(attempt, TRUTH_UNKNOWN, NULL, "%s", err.message);
	else if (differences)
		ATTEMPT_CONCLUDE(attempt, TRUTH_NO, "the macros agree with the list", "%s",
				 differences);
	else
		ATTEMPT_CONCLUDE(attempt, TRUTH_YES, NULL, "%zu macros are defined as listed",
				 listed_count);
	free(differences);
	free(defined);
}
