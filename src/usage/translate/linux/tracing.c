#include "usage/translate/linux/tracing.h"

#include "usage/translate/core/runtime.h"
#include "usage/translate/trace/trigger.h"

static struct trace_store *store;

void tracing_begin_process(void)
{
	long address;

	if (!runtime.settings.traces)
		return;
	address = kernel(SYS_shmat, runtime.settings.trace_store_id, NULL, 0);
	if (!kernel_failed(address))
		store = (struct trace_store *)address;
}

bool tracing_offer(const struct runtime_thread *thread, const struct blame *blame)
{
	const struct trace_thread offered = { .registers = blame->state.registers,
					      .flags = blame->state.flags,
					      .pc = blame->state.pc,
					      .fs_base = thread->cpu.fs_base,
					      .vectors = blame->state.vectors,
					      .identity = thread };

	return store && !runtime.detached && sample_place_is_code(blame->place) &&
	       trace_offer(store, &offered);
}
