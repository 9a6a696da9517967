#include "claims/spelling.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "platform/opencl/status.h"

#define BRIEF_LIMIT_BYTES 200

char *spelling_flags(const struct property *property, uint64_t flags)
{
	uint64_t unnamed = flags & ~property_flag_mask(property);
	char *text = text_copy("");

	for (size_t i = 0; i < property->constant_count; i++)
		if (flags & property->constants[i].value)
			text_append(&text, "%s%s", *text ? " | " : "", property->constants[i].name);
	if (unnamed)
		text_append(&text, "%s%#" PRIx64, *text ? " | " : "", unnamed);
	return text;
}

static char *spell_list(const struct claim *claim, const struct property *property)
{
	const char *separator = property->constant_count ? " | " : " ";
	char *text = NULL;
	size_t size_bytes;
	FILE *out = memory_require(open_memstream(&text, &size_bytes));

	for (size_t i = 0; i < claim->item_count; i++) {
		fprintf(out, "%s%s", i ? separator : "", claim->items[i].name);
		if (property->type == PROPERTY_VERSIONS)
			fprintf(out, ":%#" PRIx64, claim->items[i].number);
	}
	return memory_require(fclose(out) == 0 ? text : NULL);
}

char *spelling_raw(const struct claim *claim, const struct property *property)
{
	const struct property_constant *constant = property_constant_of(property, claim->number);

	if (claim->text)
		return text_copy(claim->text);
	if (property->shape == PROPERTY_SHAPE_LIST)
		return spell_list(claim, property);
	if (property->shape == PROPERTY_SHAPE_FLAGS)
		return spelling_flags(property, claim->number);
	if (property->type == PROPERTY_BOOL)
		return text_copy(claim->number ? "CL_TRUE" : "CL_FALSE");
	if (constant)
		return text_copy(constant->name);
	if (property->type == PROPERTY_HEX || property->type == PROPERTY_VERSION)
		return text_format("%#" PRIx64, claim->number);
	return text_format("%" PRIu64, claim->number);
}

static char *bit_ranges(uint64_t bits)
{
	char *text = text_copy("");

	for (unsigned first = 0; first < 64; first++) {
		unsigned last = first;

		if (!(bits >> first & 1))
			continue;
		while (last < 63 && bits >> (last + 1) & 1)
			last++;
		text_append(&text, "%s%u", *text ? ", " : "", first);
		if (last > first)
			text_append(&text, "-%u", last);
		first = last;
	}
	return text;
}

/* AMD's runtime gives all free memory and then the largest free block, both in KiB. */
static char *describe_free_memory(const struct claim *claim)
{
	static const char *const meanings[] = { "free", "in the largest free block" };
	char *text = NULL;

	for (size_t i = 0; i < claim->item_count && i < ARRAY_LENGTH(meanings); i++)
		text_append(&text, "%s%s %s", i ? ", " : "",
			    unit_format(1024 * (double)claim->items[i].number, UNIT_CAPACITY).text,
			    meanings[i]);
	if (text)
		text_append(&text, "; the driver counts in KiB");
	return text;
}

char *spelling_version(const struct property *property, uint64_t number)
{
	/* Intel packs its IP version otherwise than cl_version. */
	if (text_equal(property->set, "intel_ip"))
		return text_format("%u.%u.%u", CLAIM_MAJOR(number), (unsigned)(number >> 14 & 0xff),
				   (unsigned)(number & 0x3f));
	return text_format("%u.%u.%u", CLAIM_MAJOR(number), CLAIM_MINOR(number),
			   CLAIM_PATCH(number));
}

char *spelling_meaning(const struct claim *claim, const struct property *property)
{
	if (claim->state != CLAIM_ANSWERED)
		return NULL;
	if (text_equal(property->unit, "KiB"))
		return describe_free_memory(claim);
	if (property->shape != PROPERTY_SHAPE_NUMBER)
		return NULL;
	if (property->type == PROPERTY_VERSION)
		return spelling_version(property, claim->number);
	if (property->type == PROPERTY_HEX)
		return spelling_raw(claim, property);
	if (text_equal(property->unit, "ids"))
		return bit_ranges(claim->number);
	if (text_equal(property->unit, "memory"))
		return text_copy(unit_format((double)claim->number, UNIT_CAPACITY).text);
	if (claim->number == 1 && text_equal(property->unit, "bytes"))
		return text_copy("1 byte");
	return *property->unit ? text_format("%" PRIu64 " %s", claim->number, property->unit) :
				 NULL;
}

char *spelling_brief(const struct claim *claim, const struct property *property)
{
	char *meaning = spelling_meaning(claim, property);
	char *raw;
	char *text;

	if (claim->state == CLAIM_REFUSED)
		return text_format("refused with %s (%d)", opencl_status_name(claim->status),
				   claim->status);
	if (claim->state == CLAIM_ABSENT)
		return text_copy("unknown");
	raw = spelling_raw(claim, property);
	if (meaning && text_starts_with(meaning, raw))
		text = text_copy(meaning);
	else if (meaning)
		text = text_format("%s (%s)", raw, meaning);
	else if (!*raw)
		text = text_copy(property->shape == PROPERTY_SHAPE_FLAGS ? "0" : "empty");
	else
		text = text_format("%.*s%s", BRIEF_LIMIT_BYTES, raw,
				   strlen(raw) > BRIEF_LIMIT_BYTES ? "..." : "");
	free(meaning);
	free(raw);
	return text;
}
