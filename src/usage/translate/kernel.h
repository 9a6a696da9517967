/* System calls without libc, whose errno all of the translator's threads would share. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define PAGE_BYTES 4096UL

/* kernel(SYS_name, up to six arguments) returns the result or a negative errno. */
#define kernel(...) KERNEL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define KERNEL_PADDED(number, a, b, c, d, e, f, ...) \
	kernel_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline long kernel_call(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

static inline bool kernel_failed(long result)
{
	return result < 0 && result > -4096;
}

/* Zeroed pages that take memory only once touched, or NULL. */
static inline void *kernel_pages(size_t size_bytes)
{
	long address = kernel(SYS_mmap, 0, size_bytes, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return kernel_failed(address) ? NULL : (void *)address;
}

/* One call is cheaper than a fault for each page. Before Linux 5.14 it does nothing. */
static inline void kernel_populate(void *start, size_t size_bytes)
{
	enum { POPULATE_WRITE = 23 };

	kernel(SYS_madvise, start, size_bytes, POPULATE_WRITE);
}

static inline unsigned long page_floor(unsigned long address)
{
	return address & -PAGE_BYTES;
}

static inline unsigned long page_ceiling(unsigned long address)
{
	return page_floor(address + PAGE_BYTES - 1);
}

/* The kernel copies the new mask in before it rejects the operation. */
static inline bool kernel_can_read_page(unsigned long address)
{
	enum { NO_SUCH_OPERATION = -1, MASK_BYTES = 8 };

	return address >= PAGE_BYTES && kernel(SYS_rt_sigprocmask, NO_SUCH_OPERATION,
					       page_floor(address), NULL, MASK_BYTES) != -EFAULT;
}

/* Pages that grow, and may move as they do. Zeroed is empty. */
struct kernel_array {
	void *start;
	size_t size_bytes;
};

/* What it adds is zeroed. False if memory is short. */
static inline bool kernel_array_reserve(struct kernel_array *array, size_t size_bytes)
{
	size_t larger_bytes = page_ceiling(2 * size_bytes);
	long start;

	if (size_bytes <= array->size_bytes)
		return true;
	start = array->start ? kernel(SYS_mremap, array->start, array->size_bytes, larger_bytes,
				      MREMAP_MAYMOVE) :
			       (long)kernel_pages(larger_bytes);
	if (!start || kernel_failed(start))
		return false;
	*array = (struct kernel_array){ (void *)start, larger_bytes };
	return true;
}
