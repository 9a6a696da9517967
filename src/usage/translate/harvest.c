#include "usage/translate/harvest.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/task.h"
#include "platform/x86/classify.h"
#include "usage/counts/figures.h"
#include "usage/translate/objects.h"

/* Traffic is scaled up from a site's measured runs if they are this many, or this part of all. */
#define ENOUGH_MEASURED_RUNS 4096
#define LARGEST_SCALE 256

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

static const enum counts_piece_kind piece_kinds[] = {
	[SITE_PLAIN] = COUNTS_PLAIN,
	[SITE_JUMP] = COUNTS_JUMP,
	[SITE_CONDITIONAL] = COUNTS_CONDITIONAL,
	[SITE_NOT_TAKEN] = COUNTS_NOT_TAKEN,
	[SITE_ELEMENTS] = COUNTS_ELEMENTS,
};

/* An image's counters, summed over its threads. */
struct reading {
	const struct session_image *image;
	bool has_traffic;
	uint32_t site_count;
	uint64_t *runs;
	struct session_burst_runs *bursts; /* NULL unless the model ran in bursts */
};

static void add_thread(struct reading *reading, const uint64_t *counters, enum burst_phase phase)
{
	for (size_t site = 0; site < reading->site_count; site++)
		reading->runs[site] += counters[site];
	for (size_t site = 0; reading->bursts && phase != BURST_OFF && site < reading->site_count;
	     site++) {
		reading->bursts[site].modelled_runs += counters[site];
		reading->bursts[site].measured_runs +=
			phase == BURST_MEASURING ? counters[site] : 0;
	}
}

static void release_reading(struct reading *reading)
{
	free(reading->runs);
	free(reading->bursts);
}

static struct reading read_image(const struct supervisor *supervisor, size_t index)
{
	struct session *session = supervisor->session;
	struct reading reading = { .image = session_image(session, index),
				   .has_traffic = supervisor->settings.models };
	uint32_t count = __atomic_load_n(&reading.image->site_count, __ATOMIC_ACQUIRE);

	reading.site_count = count < IMAGE_MAX_SITES ? count : IMAGE_MAX_SITES;
	reading.runs = memory_alloc(reading.site_count + 1, sizeof(*reading.runs));
	if (supervisor->settings.models_in_bursts) {
		reading.bursts = memory_alloc(reading.site_count + 1, sizeof(*reading.bursts));
		memcpy(reading.bursts, reading.image->bursts,
		       reading.site_count * sizeof(*reading.bursts));
	}
	for (size_t i = 0; i < supervisor->thread_capacity; i++)
		if (session->threads[i].owner == index + 1)
			add_thread(&reading,
				   thread_counters(
					   session_thread(session, supervisor->image_capacity, i)),
				   session->threads[i].burst_phase);
	return reading;
}

static bool is_sound(const struct session_site *site)
{
	return site->first_term <= IMAGE_MAX_TERMS - site->term_count &&
	       site->object < IMAGE_MAX_OBJECTS && site->kind <= SITE_ELEMENTS;
}

/* A signal can take back a run that a burst has seen begin. */
static uint64_t part_of(uint64_t runs, uint64_t part)
{
	return (int64_t)part < 0 ? 0 : part < runs ? part : runs;
}

static void scale_from_bursts(uint64_t runs, struct session_burst_runs bursts,
			      struct quantities *work)
{
	uint64_t measured = part_of(runs, bursts.measured_runs);
	bool is_known = measured >= ENOUGH_MEASURED_RUNS || measured * LARGEST_SCALE >= runs;

	if (!runs)
		return;
	work->of[QUANTITY_BURST_INSTRUCTIONS] =
		work->of[QUANTITY_INSTRUCTIONS] / runs * part_of(runs, bursts.modelled_runs);
	if (!is_known)
		work->of[QUANTITY_UNMODELLED_BYTES] = figures_requested_bytes(work);
	quantities_scale_traffic(work, is_known ? (double)runs / (double)measured : 1);
}

/* False if it did nothing. A block that a signal cut short has traffic but no runs. */
static bool work_of(const struct reading *reading, uint32_t number, const struct session_site *site,
		    struct quantities *work)
{
	const struct session_term *terms = reading->image->terms + site->first_term;
	uint64_t runs = reading->runs[number];
	bool did_something = runs;

	*work = (struct quantities){ 0 };
	for (size_t i = 0; runs && i < site->term_count; i++) {
		struct session_term term = terms[i];

		if (term.what < QUANTITY_FIRST_TRAFFIC)
			work->of[term.what] += runs * term.amount;
	}
	for (size_t i = 0; reading->has_traffic && i < TRAFFIC_COUNT; i++) {
		work->of[QUANTITY_FIRST_TRAFFIC + i] = reading->image->traffic[number][i];
		did_something |= work->of[QUANTITY_FIRST_TRAFFIC + i] != 0;
	}
	if (reading->bursts)
		scale_from_bursts(runs, reading->bursts[number], work);
	return did_something;
}

static void note_device_runtime(struct counts *counts, const char *library)
{
	for (size_t i = 0; i < ARRAY_LENGTH(device_runtimes); i++) {
		const char *known = counts->device_runtimes;

		if (text_starts_with(library, device_runtimes[i].library) &&
		    !(known && strstr(known, device_runtimes[i].name)))
			text_append(&counts->device_runtimes, "%s%s", known ? ", " : "",
				    device_runtimes[i].name);
	}
}

static struct symbol_object *find_object(struct counts *counts, const struct session_image *image,
					 uint16_t number, pid_t pid)
{
	char *path = objects_path(image, number);

	note_device_runtime(counts, basename(path));
	free(path);
	return objects_find(counts->symbols, image, number, pid);
}

static struct counts_piece *find_piece(struct harvest *harvest, struct symbol_object *object,
				       const struct session_site *site)
{
	struct map *pieces = map_get(&harvest->objects, (uintptr_t)object);
	uint64_t key = site->offset << 16 | site->size_bytes << 8 | site->kind << 2 |
		       site->paired << 1 | site->pauses;
	struct counts_piece *piece;

	if (!pieces)
		map_put(&harvest->objects, (uintptr_t)object,
			pieces = memory_alloc(1, sizeof(*pieces)));
	piece = map_get(pieces, key);
	if (!piece) {
		piece = memory_alloc(1, sizeof(*piece));
		*piece = (struct counts_piece){
			.object = object,
			.offset = site->offset,
			.end = site->offset + site->size_bytes,
			.target = site->offset + site->branch_offset,
			.kind = piece_kinds[site->kind],
			.is_paired = site->paired,
			.pauses = site->pauses,
			.returns = site->returns,
			.jumps_indirectly = site->jumps_indirectly,
		};
		map_put(pieces, key, piece);
	}
	return piece;
}

static void add_forms(struct harvest *harvest, struct counts_piece *piece,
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
		if (width > piece->width)
			piece->width = width;
		if (width >= X86_WIDTH_128)
			piece->vector_instructions += runs * term.amount;
	}
}

static void take_image(struct harvest *harvest, const struct supervisor *supervisor, size_t index)
{
	struct symbol_object **objects = memory_alloc(IMAGE_MAX_OBJECTS, sizeof(*objects));
	const struct session_image_entry *entry = &supervisor->session->images[index];
	struct reading reading = read_image(supervisor, index);
	const struct session_image *image = reading.image;
	struct counts_program program = { entry->number, entry->pid,
					  .threads = image->threads_started };

	for (uint32_t number = 1; number < reading.site_count; number++) {
		struct session_site site = image->sites[number];
		struct quantities work;
		struct counts_piece *piece;

		harvest->damaged |= !is_sound(&site);
		if (!is_sound(&site) || !work_of(&reading, number, &site, &work))
			continue;
		if (!objects[site.object])
			objects[site.object] =
				find_object(harvest->counts, image, site.object, entry->pid);
		piece = find_piece(harvest, objects[site.object], &site);
		piece->runs += reading.runs[number];
		quantities_add(&piece->work, &work);
		quantities_add(&program.work, &work);
		add_forms(harvest, piece, image->terms + site.first_term, site.term_count,
			  reading.runs[number]);
	}
	quantities_add(&harvest->total, &program.work);
	if (program.work.of[QUANTITY_INSTRUCTIONS]) {
		program.path = memory_require(strndup(image->program, sizeof(image->program)));
		*ARRAY_APPEND(harvest->counts->programs, harvest->counts->program_count) = program;
	}
	release_reading(&reading);
	free(objects);
}

static void free_slots(const struct supervisor *supervisor, size_t index)
{
	struct session *session = supervisor->session;

	for (size_t i = 0; i < supervisor->thread_capacity; i++) {
		if (session->threads[i].owner != index + 1)
			continue;
		madvise(session_thread(session, supervisor->image_capacity, i), THREAD_SLOT_BYTES,
			MADV_REMOVE);
		session->threads[i].running = false;
		session->threads[i].pid = 0;
		session->threads[i].burst_phase = BURST_OFF;
		__atomic_store_n(&session->threads[i].owner, 0, __ATOMIC_RELEASE);
	}
	madvise(session_image(session, index), sizeof(struct session_image), MADV_REMOVE);
	session->images[index] = (struct session_image_entry){ .state = IMAGE_RESERVED };
	__atomic_store_n(&session->images[index].state, IMAGE_FREE, __ATOMIC_RELEASE);
}

/* Other processes than the image's own can share its memory, and count in it. */
static bool is_running(const struct supervisor *supervisor, size_t index, bool (*lives)(pid_t))
{
	const struct session_image_entry *entry = &supervisor->session->images[index];

	if (entry->pid > 0 && entry->pid != entry->replaced_pid && lives(entry->pid))
		return true;
	for (size_t i = 0; i < supervisor->thread_capacity; i++) {
		struct session_thread_entry thread = supervisor->session->threads[i];

		if (thread.owner == index + 1 && thread.running &&
		    (thread.pid <= 0 || (thread.pid != entry->replaced_pid && lives(thread.pid))))
			return true;
	}
	return false;
}

static bool is_in_use(const struct supervisor *supervisor, size_t index)
{
	return __atomic_load_n(&supervisor->session->images[index].state, __ATOMIC_ACQUIRE) ==
	       IMAGE_IN_USE;
}

void harvest_finished(struct harvest *harvest, const struct supervisor *supervisor)
{
	samples_read(&harvest->samples, supervisor);
	for (size_t i = 0; i < supervisor->image_capacity; i++) {
		if (!is_in_use(supervisor, i) || is_running(supervisor, i, task_exists) ||
		    supervisor->session->images[i].foreign_pids)
			continue;
		samples_end_image(&harvest->samples, supervisor, i);
		take_image(harvest, supervisor, i);
		free_slots(supervisor, i);
	}
}

static int by_number(const void *a, const void *b)
{
	uint32_t first = ((const struct counts_program *)a)->number;
	uint32_t second = ((const struct counts_program *)b)->number;

	return (first > second) - (first < second);
}

static void deliver_pieces(const struct harvest *harvest, struct counts *counts)
{
	const struct map_slot *object;
	const struct map_slot *piece;

	for (size_t i = 0; (object = map_next(&harvest->objects, &i));)
		for (size_t j = 0; (piece = map_next(object->value, &j));)
			*ARRAY_APPEND(counts->pieces, counts->piece_count) =
				*(const struct counts_piece *)piece->value;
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
				      .sample_rate = settings->sample_rate };

	for (size_t level = 0; level < COUNTS_CACHE_LEVELS; level++)
		model.cache_bytes[level] = settings->caches[level].size_bytes;
	return model;
}

void harvest_rest(struct harvest *harvest, const struct supervisor *supervisor)
{
	struct counts *counts = harvest->counts;

	samples_read(&harvest->samples, supervisor);
	for (size_t i = 0; i < supervisor->image_capacity; i++) {
		if (!is_in_use(supervisor, i))
			continue;
		counts->unfinished += !supervisor->session->images[i].foreign_pids &&
				      is_running(supervisor, i, task_is_alive);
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
		struct reading reading;

		if (!is_in_use(supervisor, i))
			continue;
		reading = read_image(supervisor, i);
		for (uint32_t number = 1; number < reading.site_count; number++) {
			struct session_site site = reading.image->sites[number];
			struct quantities work;

			if (is_sound(&site) && work_of(&reading, number, &site, &work))
				quantities_add(&total, &work);
		}
		release_reading(&reading);
	}
	return total;
}

static void free_pieces(void *pieces)
{
	map_clear(pieces, free);
	free(pieces);
}

void harvest_release(struct harvest *harvest)
{
	map_clear(&harvest->objects, free_pieces);
	map_clear(&harvest->forms, free);
}
