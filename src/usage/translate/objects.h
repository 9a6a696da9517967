/* From the files that a translated process mapped to their symbol objects. */
#pragma once

#include "platform/host/symbols.h"
#include "usage/translate/session.h"

/* A new string; empty for generated code. */
char *objects_path(const struct session_image *image, uint32_t number);

struct symbol_object *objects_find(struct symbols *symbols, const struct session_image *image,
				   uint32_t number, pid_t pid);
