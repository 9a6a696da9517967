#include "usage/translate/core/transfer.h"

#include "usage/translate/kernel.h"

void transfer_bytes(struct transfer *transfer, void *data, size_t size_bytes)
{
	if (transfer->has_failed)
		return;
	transfer->has_failed =
		kernel(transfer->is_saving ? SYS_pwrite64 : SYS_pread64, transfer->fd, data,
		       size_bytes, transfer->offset) != (long)size_bytes;
	transfer->offset += size_bytes;
}

void transfer_space(struct transfer *transfer, struct space_range *space)
{
	size_t used_bytes = space->next - space->start;
	size_t size_bytes;

	TRANSFER(transfer, used_bytes);
	size_bytes = page_ceiling(used_bytes);
	transfer->offset = page_ceiling(transfer->offset);
	if (transfer->is_saving)
		transfer_bytes(transfer, space->start, size_bytes);
	if (transfer->is_saving || transfer->has_failed || !size_bytes)
		return;
	transfer->has_failed = kernel_failed(
		kernel(SYS_mmap, space->start, size_bytes, space->protection,
		       MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, transfer->fd, transfer->offset));
	transfer->offset += size_bytes;
	if (transfer->has_failed)
		return;
	space->next = space->start + used_bytes;
	space->populated = space->start + page_floor(used_bytes);
	if (space->committed < space->start + size_bytes)
		space->committed = space->start + size_bytes;
}
