/* Maps an ELF file as the kernel would. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "usage/translate/program.h"

struct loader_result {
	uint64_t bias;
	uint64_t entry;
	uint64_t segment_table;

	/* As /proc/PID/stat shows them. */
	uint64_t code_start;
	uint64_t code_end;
	uint64_t data_start;
	uint64_t data_end;

	bool wants_executable_stack;
};

/* Returns 0 or a negative errno. */
int loader_map(int fd, const struct program_headers *headers, struct loader_result *loaded);

/* Registers the code that the kernel has mapped at AT_SYSINFO_EHDR. */
void loader_add_vdso(const Elf64_Ehdr *vdso);
