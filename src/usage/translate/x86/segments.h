/* The bases of FS and GS. hwassay tries these same functions before it starts a translator.
 * `has_instructions` is what segments_have_instructions() says. */
#pragma once

#include <asm/prctl.h>
#include <stdint.h>
#include <sys/auxv.h>

#include "usage/translate/kernel.h"

/* HWCAP2_FSGSBASE, which RHEL 8's header defines by a macro that only the kernel has. */
#define SEGMENTS_HWCAP2_BIT (1 << 1)

/* Linux allows them from 5.9 on. */
static inline bool segments_have_instructions(void)
{
	return getauxval(AT_HWCAP2) & SEGMENTS_HWCAP2_BIT;
}

/* 0 if it can't be had. */
static inline uint64_t segments_read_fs(bool has_instructions)
{
	uint64_t base = 0;

	if (has_instructions)
		__asm__ volatile("rdfsbase %0" : "=r"(base));
	else
		kernel(SYS_arch_prctl, ARCH_GET_FS, &base);
	return base;
}

static inline void segments_write_fs(bool has_instructions, uint64_t base)
{
	if (has_instructions)
		__asm__ volatile("wrfsbase %0" : : "r"(base) : "memory");
	else
		kernel(SYS_arch_prctl, ARCH_SET_FS, base);
}

/* Some sandboxes refuse the call and allow the instruction. Returns 0 or a negative errno. */
static inline long segments_write_gs(bool has_instructions, const void *base)
{
	long rc = kernel(SYS_arch_prctl, ARCH_SET_GS, base);

	if (rc == 0 || !has_instructions)
		return rc;
	__asm__ volatile("wrgsbase %0" : : "r"(base) : "memory");
	return 0;
}
