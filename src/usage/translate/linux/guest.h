/* The program's memory, whose addresses come from the program and may be bad. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool guest_can_read(uint64_t address, size_t size_bytes);

/* False if the text is unreadable or doesn't fit. */
bool guest_read_text(uint64_t address, char *text, size_t size_bytes);

/* Copies as much as can be read from `address` on, and returns how much that was. */
size_t guest_copy(void *copy, uint64_t address, size_t size_bytes);
