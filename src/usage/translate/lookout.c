#include "usage/translate/lookout.h"

#include "base/clock.h"
#include "platform/host/unwind.h"
#include "usage/translate/objects.h"

/* Fewer new sites in one look don't call for a file's symbols yet. */
#define NOTABLE_SITES 64

void lookout_begin(struct lookout *lookout, struct symbols *symbols, bool names_generated_code)
{
	lookout->processes.symbols = symbols;
	lookout->processes.started = clock_seconds_of(CLOCK_REALTIME);
	lookout->names_generated_code = names_generated_code;
}

/* The mappings are read again at most once in a look. */
static void name_generated(struct lookout *lookout, pid_t pid, uint64_t address, bool *has_loaded)
{
	struct profile_process *process = profile_process(&lookout->processes, pid);
	struct unwind_frame frame;

	if (profile_process_locate(address, &frame, process) || *has_loaded)
		return;
	*has_loaded = true;
	profile_process_load(process);
	profile_process_locate(address, &frame, process);
}

static void look(struct lookout *lookout, const struct supervisor *supervisor, size_t index,
		 bool preloads)
{
	const struct session_image_entry entry = supervisor->session->images[index];
	const struct session_image *image = session_image(supervisor->session, index);
	uint32_t count = __atomic_load_n(&image->site_count, __ATOMIC_ACQUIRE);
	bool names = lookout->names_generated_code && entry.pid > 0 && !entry.foreign_pids;
	uint32_t *seen = &lookout->seen_sites[index];
	uint32_t new_sites[IMAGE_MAX_OBJECTS] = { 0 };
	bool has_loaded = false;

	for (; *seen < count && *seen < IMAGE_MAX_SITES; ++*seen) {
		struct session_site site = image->sites[*seen];

		if (site.kind > SITE_CONDITIONAL || site.object >= IMAGE_MAX_OBJECTS)
			continue;
		if (site.object && ++new_sites[site.object] == NOTABLE_SITES && preloads)
			symbols_preload(objects_find(lookout->processes.symbols, image, site.object,
						     entry.pid));
		if (!site.object && site.offset && names) {
			lookout->has_generated[index] = true;
			name_generated(lookout, entry.pid, site.offset, &has_loaded);
		}
	}
}

void lookout_look(struct lookout *lookout, const struct supervisor *supervisor, size_t index)
{
	look(lookout, supervisor, index, true);
}

void lookout_end_image(struct lookout *lookout, const struct supervisor *supervisor, size_t index)
{
	look(lookout, supervisor, index, false);
	if (lookout->has_generated[index])
		profile_processes_forget(&lookout->processes,
					 supervisor->session->images[index].pid);
	lookout->seen_sites[index] = 0;
	lookout->has_generated[index] = false;
}

void lookout_release(struct lookout *lookout)
{
	profile_processes_clear(&lookout->processes);
}
