/* The trials of live_try(), which run in the child. Private to this folder. */
#pragma once

#include "claims/ask/query.h"
#include "claims/inventory.h"
#include "platform/opencl/session.h"

struct live_attempt {
	const struct opencl_session *session;
	const struct claimant *device;
	const char *rule;  /* that a crash counts against */
	const char *query; /* that holds the claim */
};

/* Sends the outcome of the attempt's own rule. */
#define ATTEMPT_CONCLUDE(attempt, held, required, ...) \
	query_send_trial((attempt)->rule, (attempt)->query, held, required, __VA_ARGS__)

/* A kernel named `probe` whose first argument is a global buffer, copied to the device and back. */
struct live_probe {
	const char *source;
	const char *options;
	cl_kernel kernel; /* built from the source at the first run, unless it is given */
	void *data;
	size_t data_bytes;
	size_t work_items; /* in one work-group; 0 for 1 */
};

int live_probe_build(const struct live_attempt *attempt, struct live_probe *probe,
		     struct error *err);
int live_probe_run(const struct live_attempt *attempt, struct live_probe *probe, struct error *err);

/* limits.c */
void attempt_work_group(const struct live_attempt *attempt);
void attempt_local_memory(const struct live_attempt *attempt);
void attempt_constant_buffer(const struct live_attempt *attempt);
void attempt_allocation(const struct live_attempt *attempt);
void attempt_printf(const struct live_attempt *attempt);

/* language.c */
void attempt_compiler(const struct live_attempt *attempt);
void attempt_linker(const struct live_attempt *attempt);
void attempt_language_versions(const struct live_attempt *attempt);
void attempt_macros(const struct live_attempt *attempt);

/* arithmetic.c: of the precision whose flags the attempt's query holds. */
void attempt_arithmetic(const struct live_attempt *attempt);
void attempt_unclaimed_half(const struct live_attempt *attempt);

/* identity.c */
void attempt_uuid(const struct live_attempt *attempt);
void attempt_sub_device(const struct live_attempt *attempt);
