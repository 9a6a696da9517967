/* An instruction as people read it, in Intel's syntax. */
#pragma once

#include "platform/x86/classify.h"

#define X86_NO_ADDRESS ZYDIS_RUNTIME_ADDRESS_NONE

/* With the instruction's own `address`, what it reaches relative to itself is given in full. */
void x86_format(const struct x86_instruction *instruction, uint64_t address, char *text,
		size_t size_bytes);
