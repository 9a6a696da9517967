#include "usage/translate/harvest.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/task.h"
#include "platform/x86/classify.h"
#include "usage/translate/objects.h"
#include "usage/translate/reading.h"
#include "usage/translate/slots.h"
#include "usage/translate/tallies.h"

static const struct {
	const char *library;
	const char *name;
} device_runtimes[] = {
	{ "libcuda.so", "CUDA" },
	{ "libamdhip64.so", "HIP" },
	{ "libOpenCL.so", "OpenCL" },
	{ "libvulkan.so", "Vulkan" },
	{ "libze_loader.so", "Level Zero" },
};

static void note_device_runtime(struct counts *counts, const char *library)
{
	if (counts->leaves_out_cuda && text_starts_with(library, "libcuda.so"))
		return;
	for (size_t i = 0; i < ARRAY_LENGTH(device_runtimes); i++) {
		const char *known = counts->device_runtimes;

		if (text_starts_with(library, device_runtimes[i].library) &&
		    !(known && strstr(known, device_runtimes[i].name)))
			text_append(&counts->device_runtimes, "%s%s", known ? ", " : "",
				    device_runtimes[i].name);
	}
}

static struct site_tallies *find_tallies(struct harvest *harvest, const struct session_image *image,
					 uint16_t number, pid_t pid)
{
	struct symbol_object *object = objects_find(harvest->counts->symbols, image, number, pid);
	struct site_tallies *tallies = map_get(&harvest->objects, (uintptr_t)object);
	char *path = objects_path(image, number);

	note_device_runtime(harvest->counts, basename(path));
	free(path);
	if (!tallies) {
		tallies = memory_alloc(1, sizeof(*tallies));
		tallies->object = object;
		map_put(&harvest->objects, (uintptr_t)object, tallies);
	} else {
		tallies_index(tallies);
	}
	return tallies;
}

static void add_forms(struct harvest *harvest, struct site_tally *tally,
		      const struct session_term *terms, size_t count, uint64_t runs)
{
	for (size_t i = 0; runs && i < count; i++) {
		struct session_term term = terms[i];
		unsigned width = term_form_width(term.what);
		uint64_t *sum;

		if (!(term.what & TERM_FORM) || width >= X86_WIDTH_COUNT ||
		    term_form_extension(term.what) >= X86_EXTENSION_COUNT)
			continue;
		sum = map_get(&harvest->forms, term.what);
		if (!sum)
			map_put(&harvest->forms, term.what, sum = memory_alloc(1, sizeof(*sum)));
		*sum += runs * term.amount;
		if (width > tally->width)
			tally->width = width;
		if (width >= X86_WIDTH_128)
			tally->vector_instructions += runs * term.amount;
	}
}

static void take_image(struct harvest *harvest, const struct supervisor *supervisor, size_t index)
{
	struct site_tallies **objects = memory_alloc(IMAGE_MAX_OBJECTS, sizeof(*objects));
	const struct session_image_entry *entry = &supervisor->session->images[index];
	struct image_reading reading = reading_take(supervisor, index);
	const struct session_image *image = reading.image;
	struct counts_program program = { entry->number, entry->pid,
					  .threads = image->threads_started };

	lookout_end_image(&harvest->lookout, supervisor, index);
	for (uint32_t number = 1; number < reading.site_count; number++) {
		struct session_site site = image->sites[number];
		struct quantities work;
		struct site_tally *tally;

		harvest->damaged |= !reading_is_sound(&site);
		if (!reading_is_sound(&site) || !reading_work(&reading, number, &site, &work))
			continue;
		if (!objects[site.object])
			objects[site.object] =
				find_tallies(harvest, image, site.object, entry->pid);
		tally = tallies_add(objects[site.object], &site, reading.runs[number], &work);
		quantities_add(&program.work, &work);
		add_forms(harvest, tally, image->terms + site.first_term, site.term_count,
			  reading.runs[number]);
	}
	quantities_add(&harvest->total, &program.work);
	if (program.work.of[QUANTITY_INSTRUCTIONS]) {
		program.path = memory_require(strndup(image->program, sizeof(image->program)));
		*ARRAY_APPEND(harvest->counts->programs, harvest->counts->program_count) = program;
	}
	reading_release(&reading);
	free(objects);
}

void harvest_finished(struct harvest *harvest, const struct supervisor *supervisor)
{
	samples_read(&harvest->samples, supervisor);
	for (size_t i = 0; i < supervisor->image_capacity; i++) {
		if (!slots_are_in_use(supervisor, i))
			continue;
		if (slots_are_running(supervisor, i, task_exists) ||
		    supervisor->session->images[i].foreign_pids) {
			lookout_look(&harvest->lookout, supervisor, i);
			continue;
		}
		samples_end_image(&harvest->samples, supervisor, i);
		take_image(harvest, supervisor, i);
		slots_free(supervisor, i);
	}
}

static int by_number(const void *a, const void *b)
{
	uint32_t first = ((const struct counts_program *)a)->number;
	uint32_t second = ((const struct counts_program *)b)->number;

	return (first > second) - (first < second);
}

static int by_address(const void *a, const void *b)
{
	uint64_t first = ((const struct map_slot *)a)->key;
	uint64_t second = ((const struct map_slot *)b)->key;

	return (first > second) - (first < second);
}

/* In the order that counts_finish() wants. */
static void deliver_pieces(const struct harvest *harvest, struct counts *counts)
{
	struct map_slot *objects = memory_alloc(harvest->objects.count, sizeof(*objects));
	const struct map_slot *slot;
	size_t piece_count = 0;
	size_t count = 0;

	for (size_t cursor = 0; (slot = map_next(&harvest->objects, &cursor));) {
		objects[count++] = *slot;
		piece_count += ((const struct site_tallies *)slot->value)->count;
	}
	qsort(objects, count, sizeof(*objects), by_address);
	counts->pieces = memory_alloc(piece_count, sizeof(*counts->pieces));
	for (size_t i = 0; i < count; i++) {
		const struct site_tallies *tallies = objects[i].value;

		counts->piece_count +=
			tallies_deliver(tallies, counts->pieces + counts->piece_count);
	}
	free(objects);
}

static void deliver_forms(const struct harvest *harvest, struct counts *counts)
{
	const struct map_slot *slot;

	for (size_t cursor = 0; (slot = map_next(&harvest->forms, &cursor));)
		*ARRAY_APPEND(counts->forms, counts->form_count) = (struct counts_form){
			.mnemonic = ZydisMnemonicGetString(term_form_mnemonic(slot->key)),
			.extension = x86_extension_name(term_form_extension(slot->key)),
			.width = term_form_width(slot->key),
			.runs = *(const uint64_t *)slot->value,
		};
}

static void deliver_uncounted(const struct session *session, struct counts *counts)
{
	for (size_t i = 0; i < ARRAY_LENGTH(session->uncounted); i++) {
		const struct session_notice *notice = &session->uncounted[i];

		if (notice->stands)
			*ARRAY_APPEND(counts->uncounted, counts->uncounted_count) =
				text_format("%.*s", (int)sizeof(notice->text), notice->text);
	}
}

struct counts_model harvest_model(const struct supervisor *supervisor)
{
	const struct session_settings *settings = &supervisor->settings;
	struct counts_model model = { .is_on = settings->models,
				      .has_l1 = settings->models_l1,
				      .sample_rate = settings->last_sample_rate };

	for (size_t level = 0; level < COUNTS_CACHE_LEVELS; level++)
		model.cache_bytes[level] = settings->caches[level].size_bytes;
	return model;
}

void harvest_rest(struct harvest *harvest, const struct supervisor *supervisor)
{
	struct counts *counts = harvest->counts;

	samples_read(&harvest->samples, supervisor);
	for (size_t i = 0; i < supervisor->image_capacity; i++) {
		if (!slots_are_in_use(supervisor, i))
			continue;
		counts->unfinished += supervisor->session->images[i].foreign_pids ?
					      slots_are_running_abroad(supervisor, i) :
					      slots_are_running(supervisor, i, task_is_alive);
		take_image(harvest, supervisor, i);
	}
	if (counts->programs)
		qsort(counts->programs, counts->program_count, sizeof(*counts->programs),
		      by_number);
	counts->model = harvest_model(supervisor);
	deliver_pieces(harvest, counts);
	deliver_forms(harvest, counts);
	deliver_uncounted(supervisor->session, counts);
}

struct quantities harvest_peek(const struct harvest *harvest, const struct supervisor *supervisor)
{
	struct quantities total = harvest->total;

	for (size_t i = 0; i < supervisor->image_capacity; i++) {
		struct image_reading reading;

		if (!slots_are_in_use(supervisor, i))
			continue;
		reading = reading_take(supervisor, i);
		for (uint32_t number = 1; number < reading.site_count; number++) {
			struct session_site site = reading.image->sites[number];
			struct quantities work;

			if (reading_is_sound(&site) && reading_work(&reading, number, &site, &work))
				quantities_add(&total, &work);
		}
		reading_release(&reading);
	}
	return total;
}

static void free_tallies(void *tallies)
{
	tallies_release(tallies);
	free(tallies);
}

void harvest_release(struct harvest *harvest)
{
	lookout_release(&harvest->lookout);
	map_clear(&harvest->objects, free_tallies);
	map_clear(&harvest->forms, free);
}
