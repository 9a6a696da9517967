#include "usage/gpu/log_origins.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

#define MOST_ORIGINS 64 /* of a variant */
#define MOST_WAITING (1 << 16)

struct gpu_log_sample {
	struct gpu_variant *variant;
	struct cuda_log_origin origin;
	char *python;
};

struct gpu_log_site {
	struct profile_address *addresses;
	size_t count;
};

void gpu_log_origins_start(struct gpu_log_origins *origins, pid_t pid, const char *program)
{
	origins->pid = pid;
	profile_exec(origins->profile, pid, program);
}

void gpu_log_origins_map(struct gpu_log_origins *origins, const struct cuda_log_mapping *mapping,
			 const char *path)
{
	profile_map(origins->profile, origins->pid,
		    &(struct profile_mapping){ .start = mapping->start,
					       .end = mapping->end,
					       .file_offset = mapping->file_offset,
					       .path = path });
}

static void free_site(void *value)
{
	struct gpu_log_site *site = value;

	if (site)
		free(site->addresses);
	free(site);
}

void gpu_log_origins_open_site(struct gpu_log_origins *origins, uint64_t key)
{
	free_site(map_remove(&origins->sites, key));
	origins->open_site = memory_alloc(1, sizeof(*origins->open_site));
	map_put(&origins->sites, key, origins->open_site);
}

void gpu_log_origins_add_frame(struct gpu_log_origins *origins, const struct cuda_log_frame *frame)
{
	struct gpu_log_site *site = origins->open_site;

	if (site)
		*ARRAY_APPEND(site->addresses, site->count) =
			(struct profile_address){ frame->return_address, frame->stack_end };
}

static size_t decode_in_place(char *text)
{
	size_t count = 0;

	for (const char *at = text; isxdigit((unsigned char)at[0]) && at[1]; at += 2)
		text[count++] = (char)strtoul((const char[]){ at[0], at[1], '\0' }, NULL, 16);
	return count;
}

static void find_path(const struct gpu_log_origins *origins, struct gpu_variant *variant,
		      const struct cuda_log_origin *origin, char *python)
{
	const struct gpu_log_site *site = map_get(&origins->sites, origin->site);
	const struct profile_stack stack = {
		.pid = origins->pid,
		.addresses = site ? site->addresses : NULL,
		.address_count = site ? site->count : 0,
		.python = python,
		.python_bytes = decode_in_place(python),
		.python_is_of_caller = origin->python_is_of_main,
	};
	const struct profile_path *path = profile_path_of(origins->profile, &stack);

	for (size_t i = 0; i < variant->origin_count; i++) {
		if (variant->origins[i].path == path) {
			variant->origins[i].launches += origin->launches;
			return;
		}
	}
	if (variant->origin_count < MOST_ORIGINS)
		*ARRAY_APPEND(variant->origins, variant->origin_count) =
			(struct gpu_origin){ path, origin->launches };
}

static void find_paths(struct gpu_log_origins *origins)
{
	for (size_t i = 0; i < origins->waiting_count; i++) {
		struct gpu_log_sample *sample = &origins->waiting[i];

		find_path(origins, sample->variant, &sample->origin, sample->python);
		free(sample->python);
	}
	free(origins->waiting);
	origins->waiting = NULL;
	origins->waiting_count = 0;
}

void gpu_log_origins_add(struct gpu_log_origins *origins, struct gpu_variant *variant,
			 const struct cuda_log_origin *origin, const char *python)
{
	if (origins->waiting_count == MOST_WAITING)
		find_paths(origins);
	*ARRAY_APPEND(origins->waiting, origins->waiting_count) =
		(struct gpu_log_sample){ variant, *origin, text_copy(python) };
}

void gpu_log_origins_release(struct gpu_log_origins *origins)
{
	find_paths(origins);
	map_clear(&origins->sites, free_site);
}
