/* Which instructions may be run. The extension must be in extensions.h's table too. */
#pragma once

#include "platform/x86/classify.h"

bool policy_allows(const struct x86_instruction *instruction);

/* Whether a mask is of the instruction's essence, so that it is also measured with one. */
bool policy_wants_mask(const struct x86_instruction *instruction);
