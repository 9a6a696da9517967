#include "assay/causes/batch.h"

#include <stdlib.h>

#include "assay/causes/bodies.h"
#include "base/memory.h"

void batch_begin_loop(struct batch *batch, const struct machine *machine, enum cpu_width width)
{
	batch->frame = (struct loop_frame){ .uses_avx = cpu_model_has(&machine->model, CPU_AVX) };
	loop_frame_begin_set_up(&batch->code, &batch->frame);
	bodies_set_up(&batch->code, width, batch->frame.uses_avx);
	loop_frame_begin_body(&batch->code, &batch->frame);
}

void batch_end_loop(struct batch *batch, struct code_timing_loop *loop, unsigned uses,
		    enum cpu_width width)
{
	loop_frame_end(&batch->code, &batch->frame);
	*loop = (struct code_timing_loop){ .entry = batch->frame.entry,
					   .uses = uses,
					   .width = width };
	*ARRAY_APPEND(batch->loops, batch->count) = loop;
}

int batch_time(struct batch *batch, const struct machine *machine, struct error *err)
{
	struct code_timing_plan plan = { .code = batch->code.bytes,
					 .code_bytes = batch->code.size,
					 .loops = batch->loops,
					 .loop_count = batch->count,
					 .fill_data = bodies_fill_data,
					 .seconds = batch->seconds,
					 .cpus = &machine->cpus,
					 .uarch = machine->model.uarch };
	int rc = code_timing_measure(&plan, err);

	free(batch->code.bytes);
	free(batch->loops);
	return rc;
}
