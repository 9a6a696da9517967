#include "usage/translate/x86/links.h"

#include <string.h>

#include "usage/translate/x86/writer.h"

struct space_range links_stubs;

static size_t first_far = SIZE_MAX;

/*     movl $origin, %gs:origin    where the stub ends
 *     jmp  *%gs:link_address
 */
struct __attribute__((packed)) stub {
	uint32_t move;
	uint32_t origin_slot;
	uint32_t origin;
	uint32_t jump;
	uint32_t gate_slot;
};

enum { MOVE_TO_SLOT = 0x2504c765, JUMP_BY_SLOT = 0x2524ff65 };

_Static_assert(sizeof(struct stub) == LINK_STUB_BYTES, "a stub lies in its link");

static struct link *all_links(void)
{
	return (struct link *)links_stubs.start;
}

size_t links_count(void)
{
	return (struct link *)links_stubs.next - all_links();
}

void links_add(uint8_t *rel32, uint64_t pc, const uint8_t *code, enum link_kind kind, bool is_far)
{
	size_t number = links_count();
	struct link *link = space_take(&links_stubs, sizeof(*link));
	struct stub stub = { MOVE_TO_SLOT, SLOT(origin), link->stub + sizeof(stub) - gate_code_base,
			     JUMP_BY_SLOT, SLOT(link_address) };

	if (number == 0)
		first_far = SIZE_MAX;
	if (is_far && number < first_far)
		first_far = number;
	memcpy(link->stub, &stub, sizeof(stub));
	link->branch = rel32 - gate_code_base;
	link->kind = kind;
	link->pc = zone_swap(pc);
	writer_link(rel32, code ?: link->stub);
}

const struct link *links_find(uint64_t address)
{
	uint64_t offset = address - (uint64_t)links_stubs.start;

	if (offset >= (uint64_t)(links_stubs.end - links_stubs.start))
		return NULL;
	return &all_links()[offset / sizeof(struct link)];
}

void links_connect(const struct link *link, const uint8_t *code)
{
	writer_link(gate_code_base + link->branch, code);
}

bool links_is_connected(const struct link *link)
{
	const uint8_t *rel32 = gate_code_base + link->branch;
	int32_t distance;

	memcpy(&distance, rel32, sizeof(distance));
	return rel32 + sizeof(distance) + distance != link->stub;
}

void links_cut(size_t first, uint64_t start, uint64_t end)
{
	for (size_t i = first < first_far ? first : first_far; i < links_count(); i++) {
		const struct link *link = &all_links()[i];

		if (links_target(link) >= start && links_target(link) < end)
			links_connect(link, link->stub);
	}
}

void links_transfer(struct transfer *transfer)
{
	TRANSFER(transfer, first_far);
}
