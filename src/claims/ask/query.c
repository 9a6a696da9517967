#include "claims/ask/query.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "claims/record.h"
#include "claims/spelling.h"
#include "platform/opencl/child.h"

/* More than this is garbage. */
#define ANSWER_LIMIT_BYTES (1UL << 20)

/* Takes what a careless driver writes past the size that it named, and ends any string. */
#define SLACK_BYTES 256

#define NAME_BYTES 64
#define AMD_TOPOLOGY_PCIE 1

#define BREACH(breach, broken_rule, ...) \
	((breach)->rule = (broken_rule), \
	 snprintf((breach)->found, sizeof((breach)->found), __VA_ARGS__))

cl_int query_call(enum property_owner owner, void *handle, uint32_t code, size_t room_bytes,
		  void *value, size_t *size_bytes)
{
	if (owner == PROPERTY_OWNER_PLATFORM)
		return cl.clGetPlatformInfo(handle, code, room_bytes, value, size_bytes);
	return cl.clGetDeviceInfo(handle, code, room_bytes, value, size_bytes);
}

void query_send_trial(const char *rule, const char *query, enum truth held, const char *required,
		      const char *found_format, ...)
{
	va_list args;
	char *found;

	va_start(args, found_format);
	found = text_vformat(found_format, args);
	va_end(args);
	record_send_trial(&(struct claim_trial){ rule, query, held, found, required });
	free(found);
}

static uint64_t read_number(const unsigned char *bytes, size_t size_bytes)
{
	uint32_t narrow;
	uint64_t wide;

	if (size_bytes == sizeof(wide)) {
		memcpy(&wide, bytes, sizeof(wide));
		return wide;
	}
	memcpy(&narrow, bytes, sizeof(narrow));
	return narrow;
}

static char *spell_identifier(const unsigned char *bytes, const struct property *property)
{
	char *text = NULL;

	for (size_t i = 0; i < property->element_bytes; i++) {
		bool starts_group =
			property->type == PROPERTY_LUID ? i == 2 : i % 2 == 0 && i >= 4 && i <= 10;

		text_append(&text, "%s%02x", starts_group ? "-" : "", bytes[i]);
	}
	return text;
}

/* Each has its queue properties and capabilities, the number of its queues, and a name. */
static char *spell_families(const unsigned char *bytes, size_t count, size_t element_bytes)
{
	char *text = text_copy("");

	for (size_t i = 0; i < count; i++, bytes += element_bytes) {
		char *properties =
			spelling_flags(property_find("QUEUE_PROPERTIES"), read_number(bytes, 8));

		text_append(&text, "%s%.*s:%" PRIu64 ":%s:%#" PRIx64, i ? " " : "", NAME_BYTES,
			    (const char *)bytes + 20, read_number(bytes + 16, 4), properties,
			    read_number(bytes + 8, 8));
		free(properties);
	}
	return text;
}

static char *spell_structure(const unsigned char *bytes, size_t size_bytes,
			     const struct property *property)
{
	uint32_t words[4];

	memcpy(words, bytes, sizeof(words));
	switch (property->type) {
	case PROPERTY_PCI:
		return text_format("PCI-E, %04x:%02x:%02x.%u", words[0], words[1], words[2],
				   words[3]);
	case PROPERTY_TOPOLOGY:
		if (words[0] != AMD_TOPOLOGY_PCIE)
			return text_copy("");
		return text_format("PCI-E, 0000:%02x:%02x.%u", bytes[21], bytes[22], bytes[23]);
	case PROPERTY_FAMILIES:
		return spell_families(bytes, size_bytes / property->element_bytes,
				      property->element_bytes);
	default:
		return spell_identifier(bytes, property);
	}
}

static void read_string(struct claim *claim, const struct property *property, const char *text,
			size_t size_bytes, struct query_breach *breach)
{
	size_t length = strlen(text);

	if (length + 1 != size_bytes) {
		BREACH(breach, "string-terminated", "%zu characters, and a size of %zu", length,
		       size_bytes);
		snprintf(breach->required, sizeof(breach->required), "a size of %zu", length + 1);
	}
	claim_set_text(claim, property, text);
}

static void read_element(struct claim *claim, const struct property *property,
			 const unsigned char *bytes, struct query_breach *breach)
{
	char name[NAME_BYTES + 1] = "";
	const char *pointed;

	if (property->type == PROPERTY_VERSIONS) {
		memcpy(name, bytes + 4, NAME_BYTES);
		if (strlen(name) == NAME_BYTES)
			BREACH(breach, "string-terminated", "a name fills its %d bytes",
			       NAME_BYTES);
		claim_add_item(claim, property, name, read_number(bytes, 4));
	} else if (property->type == PROPERTY_TEXTS) {
		memcpy(&pointed, bytes, sizeof(pointed));
		claim_add_item(claim, property, pointed ?: "", 0);
	} else {
		claim_add_item(claim, property, NULL, read_number(bytes, property->element_bytes));
	}
}

static void read_answer(struct claim *claim, const struct property *property,
			const unsigned char *bytes, size_t size_bytes, struct query_breach *breach)
{
	size_t element_bytes = property->element_bytes;
	bool is_array =
		property->shape == PROPERTY_SHAPE_LIST || property->type == PROPERTY_FAMILIES;

	if (element_bytes == 1) {
		read_string(claim, property, (const char *)bytes, size_bytes, breach);
		return;
	}
	if (is_array ? size_bytes % element_bytes : size_bytes != element_bytes) {
		BREACH(breach, "query-size", "%zu bytes", size_bytes);
		snprintf(breach->required, sizeof(breach->required), "%s%zu bytes",
			 is_array ? "a multiple of " : "", element_bytes);
		/* A number of the other width can still be read. */
		if (is_array || property->shape == PROPERTY_SHAPE_TEXT ||
		    (size_bytes != 4 && size_bytes != 8))
			return;
	}
	claim->state = CLAIM_ANSWERED;
	if (property->shape == PROPERTY_SHAPE_TEXT)
		claim->text = spell_structure(bytes, size_bytes, property);
	else if (!is_array)
		claim->number = read_number(bytes, size_bytes);
	for (size_t at = 0; property->shape == PROPERTY_SHAPE_LIST && at < size_bytes;
	     at += element_bytes)
		read_element(claim, property, bytes + at, breach);
	if (property->type == PROPERTY_BOOL && claim->number > 1) {
		BREACH(breach, "boolean-value", "%" PRIu64, claim->number);
		snprintf(breach->required, sizeof(breach->required), "0 or 1");
		claim->number = 1;
	}
}

struct query_breach query_ask(void *handle, const struct property *property, struct claim *claim)
{
	struct query_breach breach = { 0 };
	unsigned char *bytes = NULL;
	size_t size_bytes = 0;
	cl_int status;

	opencl_doing("clGet%sInfo(%s)",
		     property->owner == PROPERTY_OWNER_PLATFORM ? "Platform" : "Device",
		     property->name);
	status = query_call(property->owner, handle, property->code, 0, NULL, &size_bytes);
	/* AMD names the size of one value, and gives the second only if there is room for it. */
	if (text_equal(property->unit, "KiB"))
		size_bytes = MAX(size_bytes, 2 * property->element_bytes);
	if (status == CL_SUCCESS && size_bytes > ANSWER_LIMIT_BYTES) {
		BREACH(&breach, "query-size", "%zu bytes", size_bytes);
		snprintf(breach.required, sizeof(breach.required), "the size of its value");
		return breach;
	}
	if (status == CL_SUCCESS)
		bytes = memory_alloc(size_bytes + SLACK_BYTES, 1);
	if (status == CL_SUCCESS && size_bytes) {
		size_t room_bytes = size_bytes;

		status = query_call(property->owner, handle, property->code, room_bytes, bytes,
				    &size_bytes);
		size_bytes = MIN(size_bytes, room_bytes);
		bytes[room_bytes + SLACK_BYTES - 1] = '\0';
	}
	if (status == CL_SUCCESS)
		read_answer(claim, property, bytes, size_bytes, &breach);
	else
		*claim = (struct claim){ .state = CLAIM_REFUSED, .status = status };
	free(bytes);
	return breach;
}
