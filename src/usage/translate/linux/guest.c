#include "usage/translate/linux/guest.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>

#include "usage/translate/kernel.h"

bool guest_can_read(uint64_t address, size_t size_bytes)
{
	for (uint64_t page = page_floor(address); page < address + size_bytes; page += PAGE_BYTES)
		if (!kernel_can_read_page(page))
			return false;
	return address + size_bytes >= address;
}

bool guest_read_text(uint64_t address, char *text, size_t size_bytes)
{
	for (size_t i = 0; i < size_bytes; i++, address++) {
		if ((i == 0 || address % PAGE_BYTES == 0) && !kernel_can_read_page(address))
			return false;
		text[i] = *(const char *)address;
		if (!text[i])
			return true;
	}
	return false;
}

/* Some sandboxes refuse the call that can't fault, even on oneself. */
size_t guest_copy(void *copy, uint64_t address, size_t size_bytes)
{
	long copied = kernel(SYS_process_vm_readv, kernel(SYS_gettid),
			     (&(struct iovec){ copy, size_bytes }), 1,
			     (&(struct iovec){ (void *)address, size_bytes }), 1, 0);
	uint64_t end = address;

	if (copied >= 0 || copied == -EFAULT)
		return copied < 0 ? 0 : copied;
	while (end - address < size_bytes && kernel_can_read_page(end))
		end = page_floor(end) + PAGE_BYTES;
	size_bytes = end - address < size_bytes ? end - address : size_bytes;
	memcpy(copy, (const void *)address, size_bytes);
	return size_bytes;
}
