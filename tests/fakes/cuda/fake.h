/* A CUDA driver and a CUPTI with one GPU that only lets time pass. They keep the habits that were
 * seen on a real one, the harmful ones too.
 *
 * FAKE_CUPTI_VERSION sets the version. FAKE_CUPTI_REFUSE names a function that then fails for lack
 * of privileges. */
#pragma once

#include <cupti.h>
#include <stdatomic.h>
#include <stdbool.h>

/* What a program passes as a CUfunction. Its arguments are a pointer and a 64-bit size. */
struct CUfunc_st {
	const char *name;
	uint64_t nanoseconds;
	atomic_bool *waits_for; /* it doesn't end before this is true; may be NULL */
};

/* How often the watching did the program harm: a graph or a second kernel was launched while
 * patching was on, a capture was spoilt, records were flushed while code was loading, or a kernel
 * that waits for the host was patched. */
unsigned fake_cuda_harms(void);

struct fake_launch {
	CUfunction function;
	unsigned blocks;
	unsigned threads;
	uint64_t size;
	uint64_t node;
	uint32_t correlation;
	uint64_t start;
	uint64_t end;
};

/* How CUPTI attaches to the driver. Each function may be NULL. */
extern struct fake_tool {
	void (*notify)(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
	void (*ran)(const struct fake_launch *launch);
	void (*copied)(uint64_t start, uint64_t end, size_t bytes);
	void (*patched)(const struct fake_launch *launch);
	atomic_uint patched_launches; /* since patching was turned on */
} fake_tool;

void fake_note_flush(void);

/* CUPTI's clock. */
uint64_t fake_now(void);

bool fake_refuses(const char *function);
uint32_t fake_cupti_version(void);
