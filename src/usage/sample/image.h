/* A mapped file's code, shared by every process that maps it; or generated code. */
#pragma once

#include "base/map.h"
#include "platform/host/symbols.h"
#include "usage/sample/event.h"
#include "usage/sample/mix.h"

struct image;

/* Finds or creates it in `images`, which starts zeroed and is empty again after the last
 * image_release(). Nothing is read yet. */
struct image *image_get(struct map *images, const char *path, uint64_t device, uint64_t inode);
struct image *image_hold(struct image *image);
void image_release(struct image *image);

/* All generated code is one image, in which offsets mean nothing. */
bool image_is_generated(const struct image *image);

/* The code at `address` of the task `tid`, which has the image mapped as `map`. A file is read even
 * after the task has gone, and its answers are kept. Generated code is read afresh each time. */
struct mix image_classify(struct image *image, pid_t tid, const struct sample_event_map *map,
			  uint64_t address);

/* The file's path, and its base name. */
const char *image_path(const struct image *image);
const char *image_name(const struct image *image);

/* Lives as long as the image. Names only the code of a file that image_classify() has found. */
struct symbol_object *image_symbols(struct image *image);

/* The file's object in a set, which must be the same set each time. The rest is as above. */
struct symbol_object *image_shared_symbols(struct image *image, struct symbols *symbols, pid_t tid,
					   const struct sample_event_map *map);

/* Gives that object, for whoever knows it better. */
void image_share_symbols(struct image *image, struct symbol_object *object);
