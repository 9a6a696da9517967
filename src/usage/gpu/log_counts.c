#include "usage/gpu/log_counts.h"

#include "base/memory.h"
#include "base/text.h"

void gpu_log_counts_open(struct gpu_log_counts *counts, const struct cuda_log_counts *record)
{
	gpu_log_counts_close(counts, NULL);
	counts->open = memory_alloc(1, sizeof(*counts->open));
	counts->open->metrics = record->metrics;
	counts->variant = record->variant;
}

void gpu_log_counts_add_code(struct gpu_log_counts *counts, const char *folder,
			     const struct cuda_log_code *code, const char *symbol)
{
	if (counts->open)
		*ARRAY_APPEND(counts->open->codes, counts->open->code_count) = (struct gpu_code){
			.image = text_format(CUDA_LOG_IMAGE_START, folder, code->image),
			.symbol = text_copy(symbol),
		};
}

void gpu_log_counts_add_step(struct gpu_log_counts *counts, const struct cuda_log_step *step)
{
	struct gpu_code *code;

	if (!counts->open || !counts->open->code_count)
		return;
	code = &counts->open->codes[counts->open->code_count - 1];
	*ARRAY_APPEND(code->steps, code->step_count) = *step;
}

void gpu_log_counts_add_buffer(struct gpu_log_counts *counts, const struct cuda_log_buffer *buffer)
{
	if (counts->open && buffer->end > buffer->address)
		*ARRAY_APPEND(counts->open->buffers, counts->open->buffer_count) = *buffer;
}

void gpu_log_counts_close(struct gpu_log_counts *counts, struct gpu_variant *variant)
{
	if (variant && !variant->counts)
		variant->counts = counts->open;
	else
		gpu_counts_free(counts->open);
	counts->open = NULL;
}
