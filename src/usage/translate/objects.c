#include "usage/translate/objects.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

char *objects_path(const struct session_image *image, uint32_t number)
{
	uint32_t start = image->objects[number % IMAGE_MAX_OBJECTS].path % IMAGE_PATHS_BYTES;

	return memory_require(strndup(image->paths + start, IMAGE_PATHS_BYTES - start));
}

struct symbol_object *objects_find(struct symbols *symbols, const struct session_image *image,
				   uint32_t number, pid_t pid)
{
	struct session_object file = image->objects[number % IMAGE_MAX_OBJECTS];
	char *path = objects_path(image, number);
	struct symbol_mapping mapping = { .path = path, .identity = file.identity };
	struct symbol_object *object;

	if (file.is_copied && file.copy < IMAGE_COPIES_BYTES &&
	    file.identity.size_bytes <= IMAGE_COPIES_BYTES - file.copy)
		mapping.copy = image->copies + file.copy;
	object = symbols_path_is_jit(path) ? symbols_generated(symbols, pid) :
					     symbols_object_as_mapped(symbols, &mapping);
	free(path);
	return object;
}
