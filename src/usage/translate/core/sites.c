#include "usage/translate/core/sites.h"

#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "usage/translate/core/index.h"
#include "usage/translate/core/runtime.h"
#include "usage/translate/x86/work.h"

/* Past this, equal pieces of generated code share a site wherever they lie, so that a compiler
 * which never reuses an address can go on for ever. */
#define MOST_PLACED_SITES (IMAGE_MAX_SITES / 2)

#define POPULATED_STEP_BYTES (32U << 10)

struct draft {
	struct session_site site;
	bool may_repeat;
	uint32_t amounts[QUANTITY_FIRST_TRAFFIC];
	struct session_term terms[QUANTITY_FIRST_TRAFFIC + CHAIN_MAX_STEPS];
};

/* Most code is translated only once, and looking for an equal site would take as long as all the
 * rest. So only sites that may come again are indexed: after a flush, all. */
static struct index sites_by_hash;
static bool is_mapped_again[IMAGE_MAX_OBJECTS];
static bool awaits_mapping[IMAGE_MAX_OBJECTS]; /* it came with a snapshot */
static bool has_flushed;
static uint32_t expected_site;

static struct kernel_array used_sites;
static size_t used_count;
static struct kernel_array is_used;

static uint64_t hash_of(const struct session_site *site, const struct session_term *terms)
{
	struct session_site placeless = *site;

	placeless.first_term = 0;
	return hash_words(hash_words(HASH_START, &placeless, sizeof(placeless)), terms,
			  site->term_count * sizeof(*terms));
}

static void index_site(uint64_t hash, uint32_t number)
{
	if (index_reserve(&sites_by_hash, 1))
		index_put(&sites_by_hash, hash, number);
}

const uint32_t *sites_in_use(size_t *count)
{
	*count = has_flushed ? used_count : runtime.image->site_count;
	return has_flushed ? used_sites.start : NULL;
}

void sites_forget_uses(void)
{
	const struct session_image *image = runtime.image;

	for (uint32_t i = 1; !has_flushed && i < image->site_count; i++)
		index_site(hash_of(&image->sites[i], &image->terms[image->sites[i].first_term]), i);
	has_flushed = true;
	while (used_count)
		((bool *)is_used.start)[((uint32_t *)used_sites.start)[--used_count]] = false;
}

static uint32_t use(uint32_t number)
{
	if (!has_flushed)
		return number;
	if (!kernel_array_reserve(&is_used, number + 1) ||
	    !kernel_array_reserve(&used_sites, (used_count + 1) * sizeof(number))) {
		runtime_refuse("left no memory for its translation");
	} else if (!((bool *)is_used.start)[number]) {
		((bool *)is_used.start)[number] = true;
		((uint32_t *)used_sites.start)[used_count++] = number;
	}
	return number;
}

void sites_expect(uint32_t site)
{
	expected_site = site;
}

void sites_begin(struct session_image *image, const char *program)
{
	snprintf(image->program, sizeof(image->program), "%s", program);
	image->object_count = 1;
	image->path_bytes = 1;
	image->site_count = 1;
}

void sites_inherit(struct session_image *image, const struct session_image *parent)
{
	sites_begin(image, parent->program);
	for (uint32_t i = 0; i < parent->object_count; i++) {
		image->objects[i] = parent->objects[i];
		image->objects[i].is_copied = false; /* hwassay gets the parent's */
	}
	memcpy(image->paths, parent->paths, parent->path_bytes);
	memcpy(image->sites, parent->sites, parent->site_count * sizeof(struct session_site));
	memcpy(image->terms, parent->terms, parent->term_count * sizeof(struct session_term));
	image->object_count = parent->object_count;
	image->path_bytes = parent->path_bytes;
	image->term_count = parent->term_count;
	image->site_count = parent->site_count;
}

static bool is_of_system(const char *path)
{
	return strncmp(path, "/usr/", strlen("/usr/")) == 0 ||
	       strncmp(path, "/lib", strlen("/lib")) == 0;
}

/* Its copy lies after the others, and is kept only if the object is. */
static struct session_object describe_file(struct session_image *image, const char *path, int fd)
{
	struct session_object object = { .path = image->path_bytes, .copy = image->copied_bytes };
	struct stat status = { 0 };

	if (fd < 0 || kernel(SYS_fstat, fd, &status) < 0)
		return object;
	object.identity = file_identity_of(&status);
	object.is_copied = !is_of_system(path) && status.st_size > 0 &&
			   object.identity.size_bytes <= IMAGE_COPIES_BYTES - object.copy &&
			   kernel(SYS_pread64, fd, image->copies + object.copy, status.st_size,
				  0) == status.st_size;
	return object;
}

static bool is_same_file(const struct session_image *image, const struct session_object *a,
			 const struct session_object *b)
{
	return file_identity_equal(&a->identity, &b->identity) &&
	       (!a->is_copied || !b->is_copied ||
		memcmp(image->copies + a->copy, image->copies + b->copy, a->identity.size_bytes) ==
			0);
}

uint16_t sites_object(const char *path, int fd)
{
	struct session_image *image = runtime.image;
	struct session_object object = describe_file(image, path, fd);
	size_t size_bytes = strlen(path) + 1;

	for (uint32_t i = 0; i < image->object_count; i++)
		if (is_same_file(image, &image->objects[i], &object) &&
		    strcmp(image->paths + image->objects[i].path, path) == 0) {
			is_mapped_again[i] = !awaits_mapping[i];
			awaits_mapping[i] = false;
			return i;
		}
	if (image->object_count == IMAGE_MAX_OBJECTS ||
	    image->path_bytes + size_bytes > IMAGE_PATHS_BYTES)
		return REGION_GENERATED;
	memcpy(image->paths + image->path_bytes, path, size_bytes);
	image->objects[image->object_count] = object;
	image->path_bytes += size_bytes;
	image->copied_bytes += object.is_copied ? object.identity.size_bytes : 0;
	return image->object_count++;
}

static bool is_stored_as(const struct draft *draft, uint32_t number)
{
	struct session_site stored = runtime.image->sites[number];
	const struct session_term *terms = &runtime.image->terms[stored.first_term];

	stored.first_term = 0;
	return memcmp(&stored, &draft->site, sizeof(stored)) == 0 &&
	       memcmp(terms, draft->terms, stored.term_count * sizeof(*terms)) == 0;
}

/* One call is cheaper than a fault for each page. */
static void populate_ahead(void *next, size_t size_bytes)
{
	uintptr_t end = (uintptr_t)next + size_bytes;

	if (end % POPULATED_STEP_BYTES < size_bytes)
		kernel_populate((void *)page_floor(end), POPULATED_STEP_BYTES);
}

/* 0 if no more fit. */
static uint32_t append(const struct draft *draft)
{
	struct session_image *image = runtime.image;
	struct session_term *terms = &image->terms[image->term_count];
	uint32_t number = image->site_count;
	size_t count = draft->site.term_count;

	if (number == IMAGE_MAX_SITES || image->term_count + count > IMAGE_MAX_TERMS) {
		runtime_refuse("runs more than %u distinct blocks of code", number);
		return 0;
	}
	populate_ahead(terms, count * sizeof(*terms));
	populate_ahead(&image->sites[number], sizeof(draft->site));
	memcpy(terms, draft->terms, count * sizeof(*terms));
	image->sites[number] = draft->site;
	image->sites[number].first_term = image->term_count;
	image->term_count += count;
	__atomic_store_n(&image->site_count, number + 1, __ATOMIC_RELEASE);
	return number;
}

static uint32_t store(struct draft *draft)
{
	size_t count = draft->site.term_count;
	uint32_t number;
	uint64_t hash;

	/* With no branch, which would often be mispredicted. */
	for (uint32_t i = 0; i < QUANTITY_FIRST_TRAFFIC; i++) {
		draft->terms[count] = (struct session_term){ i, draft->amounts[i] };
		count += draft->amounts[i] != 0;
	}
	draft->site.term_count = count;
	if (expected_site && expected_site < runtime.image->site_count &&
	    is_stored_as(draft, expected_site))
		return expected_site++;
	if (!draft->may_repeat)
		return append(draft);
	hash = hash_of(&draft->site, draft->terms);
	number = index_get(&sites_by_hash, hash);
	if (number && is_stored_as(draft, number))
		return number;
	number = append(draft);
	if (number)
		index_site(hash, number);
	return number;
}

static void begin_draft(struct draft *draft, const struct code_region *region, uint64_t pc,
			enum session_site_kind kind)
{
	memset(draft, 0, offsetof(struct draft, terms));
	draft->may_repeat = has_flushed || kind == SITE_ELEMENTS ||
			    is_mapped_again[region->object] || region->object == REGION_GENERATED ||
			    regions_is_volatile(region);
	draft->site.kind = kind;
	draft->site.object = region->object;
	if (region->object != REGION_GENERATED)
		draft->site.offset = pc - region->start + region->offset;
	else if (runtime.image->site_count < MOST_PLACED_SITES)
		draft->site.offset = pc;
}

static void add_form(struct draft *draft, const struct chain_step *step)
{
	uint32_t form = work_form(step);
	size_t at = 0;

	while (at < draft->site.term_count && draft->terms[at].what != form)
		at++;
	if (at == draft->site.term_count)
		draft->terms[draft->site.term_count++] = (struct session_term){ .what = form };
	draft->terms[at].amount++;
}

static void describe_branch(struct session_site *site, uint64_t pc, const struct chain_step *last)
{
	site->size_bytes = step_end(last) - pc;
	site->returns = last->flow == FLOW_RETURN;
	site->jumps_indirectly = last->flow == FLOW_INDIRECT_JUMP;
	if (last->flow == FLOW_JUMP)
		site->kind = SITE_JUMP;
	else if (last->flow == FLOW_CONDITIONAL || last->flow == FLOW_ON_RCX)
		site->kind = SITE_CONDITIONAL;
	if (site->kind != SITE_PLAIN)
		site->branch_offset = last->target - pc;
}

static void draft_run(struct draft *draft, const struct code_region *region,
		      const struct chain_step *steps, size_t count)
{
	begin_draft(draft, region, steps->pc, SITE_PLAIN);
	draft->site.is_volatile = regions_is_volatile(region);
	if (region->object != REGION_GENERATED || draft->site.offset)
		describe_branch(&draft->site, steps->pc, &steps[count - 1]);
	for (const struct chain_step *step = steps; step < steps + count; step++) {
		work_add_fixed(draft->amounts, step);
		/* The widths tell whether a loop is vectorised. */
		if (runtime.settings.mix || step->shape->class.width != X86_WIDTH_NONE)
			add_form(draft, step);
		draft->site.pauses |= step->shape->class.spins;
	}
}

uint32_t sites_for_run(const struct code_region *region, const struct chain_step *steps,
		       size_t count, bool paired)
{
	struct draft draft;

	draft_run(&draft, region, steps, count);
	draft.site.paired = paired;
	return use(store(&draft));
}

uint32_t sites_for_part(const struct code_region *region, const struct chain_step *steps,
			size_t count)
{
	struct draft draft;

	draft_run(&draft, region, steps, count);
	draft.may_repeat = true;
	return use(store(&draft));
}

uint32_t sites_for_elements(const struct code_region *region, const struct chain_step *step)
{
	struct draft draft;

	begin_draft(&draft, region, step->pc, SITE_ELEMENTS);
	work_add_element(draft.amounts, step);
	return use(store(&draft));
}

uint32_t sites_for_not_taken(const struct code_region *region, const struct chain_step *step)
{
	struct draft draft;

	begin_draft(&draft, region, step->pc, SITE_NOT_TAKEN);
	draft.site.branch_offset = step->target - step->pc;
	return use(store(&draft));
}

uint32_t sites_for_route(uint32_t before, uint32_t last)
{
	struct draft draft;

	if (!before)
		return last;
	memset(&draft, 0, offsetof(struct draft, terms));
	draft.may_repeat = true;
	draft.site.kind = SITE_ROUTE;
	draft.site.parts.before = before;
	draft.site.parts.last = last;
	return use(store(&draft));
}

uint32_t sites_last_part(uint32_t site)
{
	const struct session_site *stored = &runtime.image->sites[site];

	return stored->kind == SITE_ROUTE ? stored->parts.last : site;
}

static void transfer_objects(struct transfer *transfer, uint32_t count)
{
	struct session_image *image = runtime.image;
	uint32_t known = transfer->is_saving ? count : image->object_count;

	transfer->has_failed |= count < known;
	for (uint32_t i = 0; i < count && !transfer->has_failed; i++) {
		struct session_object object = image->objects[i];

		TRANSFER(transfer, object);
		if (i < known) {
			transfer->has_failed |= !file_identity_equal(&object.identity,
								     &image->objects[i].identity) ||
						object.path != image->objects[i].path;
			continue;
		}
		object.is_copied = false; /* hwassay has had it */
		image->objects[i] = object;
		awaits_mapping[i] = true;
	}
}

void sites_transfer(struct transfer *transfer)
{
	struct session_image *image = runtime.image;
	struct {
		uint32_t objects, path_bytes, sites, terms;
	} counts = { image->object_count, image->path_bytes, image->site_count, image->term_count };

	TRANSFER(transfer, counts);
	transfer_objects(transfer, counts.objects);
	transfer_bytes(transfer, image->paths, counts.path_bytes);
	if (!transfer->is_saving && !transfer->has_failed) {
		kernel_populate((void *)page_floor((uintptr_t)image->sites),
				counts.sites * sizeof(*image->sites));
		kernel_populate((void *)page_floor((uintptr_t)image->terms),
				counts.terms * sizeof(*image->terms));
	}
	transfer_bytes(transfer, image->sites, counts.sites * sizeof(*image->sites));
	transfer_bytes(transfer, image->terms, counts.terms * sizeof(*image->terms));
	if (transfer->has_failed)
		return;
	image->object_count = counts.objects;
	image->path_bytes = counts.path_bytes;
	image->term_count = counts.terms;
	__atomic_store_n(&image->site_count, counts.sites, __ATOMIC_RELEASE);
}
