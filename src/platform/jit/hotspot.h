/* Names Java's code from the running HotSpot VM's own structures, so it needs no option or agent.
 */
#pragma once

#include <gelf.h>

#include "platform/host/symbols.h"

struct hotspot;

/* `library` is libjvm.so, loaded `bias` above its own addresses. The descriptor is not taken
 * over, and must outlive the result. NULL if the VM can't be read. */
struct hotspot *hotspot_open(Elf *library, uint64_t bias, int memory_fd);
void hotspot_close(struct hotspot *vm);

/* Names the method or stub that holds the address, and describes its frame. */
void hotspot_name_code(const struct hotspot *vm, uint64_t address, struct symbol_object *code);

/* Names the address of a Method itself, which then stands for its interpreted frames. */
void hotspot_name_method(const struct hotspot *vm, uint64_t method, struct symbol_object *code);
