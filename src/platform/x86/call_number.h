/* Which system call a `syscall` instruction makes, where the code before it says so. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* `code` starts where the function does, and ends with that instruction. -1 if it doesn't, or if
 * the number is no constant. */
int call_number_at_end(const uint8_t *code, size_t size_bytes);
