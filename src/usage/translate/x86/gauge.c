#include "usage/translate/x86/gauge.h"

/*     cmpl $limit, %gs:counter
 *     jns  alarm
 */
void gauge_write_alarm(const struct code_block *block, uint64_t runs)
{
	write_with_slot(block->writer, OP_COMPARE_CONSTANT, EXTENSION_COMPARE,
			COUNTER_SLOT(block->site));
	write_32(block->writer, runs + GAUGE_PASSES);
	branch_link(block->writer, CONDITION_NOT_SIGN, block->steps->pc, LINK_ALARM);
}

static uint32_t slot_of(const struct link *link)
{
	size_t number = (link - (const struct link *)links_stubs.start) % THREAD_GAUGES;

	return offsetof(struct runtime_thread, gauges) + number * sizeof(uint16_t);
}

/* It leaves the flags alone:
 *
 *            mov    %rcx, %r11
 *            movzwl %gs:gauge, %ecx
 *            lea    step(%rcx), %ecx
 *            mov    %cx, %gs:gauge
 *            movzwl %cx, %ecx
 *            jrcxz  full
 *            mov    %r11, %rcx
 *            jmp    code
 *     full:  mov    %r11, %rcx
 *            jmp    stub
 */
const uint8_t *gauge_write(const struct link *link, const uint8_t *code)
{
	const struct writer_address next = { .base = RCX,
					     .index = -1,
					     .displacement = (UINT16_MAX + 1) / GAUGE_PASSES };
	struct code_writer hot = writer_begin(VARIANT_COUNTING, links_target(link));
	struct code_writer writer = writer_cold(&hot);
	const uint8_t *start = writer_here(&writer);
	struct code_writer full;
	uint8_t *distance;

	writer_park(&writer, RCX);
	write_with_slot(&writer, OP_LOAD_16, RCX, slot_of(link));
	write_with_address(&writer, OP_LEA_32, RCX, &next);
	write_with_slot(&writer, OP_STORE_16, RCX, slot_of(link));
	WRITE(&writer, 0x0f, 0xb7, 0xc9);
	WRITE(&writer, 0xe3, 0);
	distance = writer_here(&writer) - 1;
	full = writer;
	writer_unpark(&writer);
	write_branch(&writer, CONDITION_ALWAYS, code);
	*distance = writer_here(&writer) - (distance + 1);
	writer_unpark(&full);
	write_branch(&full, CONDITION_ALWAYS, link->stub);
	return start;
}
