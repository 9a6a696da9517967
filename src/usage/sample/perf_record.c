/* The layouts are those of linux/perf_event.h, enum perf_event_type. */
#include "usage/sample/perf_record.h"

#include <stdlib.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/sample/stack_copy.h"

/* Follows the address in a sample, and ends every other record. */
struct identity {
	uint32_t pid, tid;
	uint64_t nanoseconds;
	uint64_t id;
	uint32_t cpu, reserved;
};

union body {
	struct {
		uint64_t address;
		struct identity identity;
	} sample; /* then, if they were asked for, the registers and the stack */
	struct {
		uint32_t pid, tid;
		uint64_t start, size_bytes, file_offset;
		uint32_t major, minor;
		uint64_t inode, generation;
		uint32_t protection, flags;
	} map; /* then the path */
	struct {
		uint32_t pid, tid;
	} name; /* then the name */
	struct {
		uint32_t pid, parent_pid, tid, parent_tid;
	} task;
	struct {
		uint64_t id, count;
	} lost;
};

#ifdef __x86_64__
#define HAS_SAMPLED_REGISTERS true
#else
#define HAS_SAMPLED_REGISTERS false
#endif

/* In the order of x86's enum perf_event_x86_regs, less the flags and the segment registers. */
#define REGISTER_MASK 0xff01ff
static const enum unwind_register sampled_registers[] = {
	UNWIND_RAX, UNWIND_RBX, UNWIND_RCX, UNWIND_RDX, UNWIND_RSI, UNWIND_RDI,
	UNWIND_RBP, UNWIND_RSP, UNWIND_PC,  UNWIND_R8,	UNWIND_R9,  UNWIND_R10,
	UNWIND_R11, UNWIND_R12, UNWIND_R13, UNWIND_R14, UNWIND_R15,
};

struct perf_event_attr perf_record_attr(uint64_t software_event)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = software_event,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_ID | PERF_SAMPLE_CPU,
		.sample_id_all = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

void perf_record_ask_for_stacks(struct perf_event_attr *attr, size_t stack_bytes)
{
	if (!HAS_SAMPLED_REGISTERS)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = REGISTER_MASK;
	attr->sample_stack_user = (uint32_t)stack_bytes;
}

/* The words are the ABI, the registers, the room for the stack, the stack, and how much of that was
 * filled. A thread that is ending has no ABI, and nothing after it. */
static struct unwind_start *parse_stack(const uint64_t *words, bool in_kernel)
{
	const uint64_t *room_bytes = &words[1 + ARRAY_LENGTH(sampled_registers)];
	struct unwind_start *stack;
	uint64_t *registers;

	if (words[0] == PERF_SAMPLE_REGS_ABI_NONE)
		return NULL;
	stack = stack_copy_new(room_bytes + 1,
			       *room_bytes && words[0] == PERF_SAMPLE_REGS_ABI_64 ?
				       room_bytes[1 + *room_bytes / sizeof(*words)] :
				       0);
	registers = stack->registers;
	for (size_t i = 0; i < ARRAY_LENGTH(sampled_registers); i++)
		registers[sampled_registers[i]] = words[1 + i];
	stack->stack_address = registers[UNWIND_RSP];
	/* The `syscall` instruction keeps its return address there. */
	stack->follows_call = in_kernel && registers[UNWIND_RCX] == registers[UNWIND_PC];
	return stack;
}

static void parse_sample(const struct perf_event_header *header, struct sample_event *event)
{
	const union body *body = (const void *)(header + 1);

	event->kind = SAMPLE_EVENT_TICK;
	event->sample.address = body->sample.address;
	event->sample.cpu = body->sample.identity.cpu;
	event->sample.periods = 1;
	event->sample.in_kernel =
		(header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	if (header->size > sizeof(*header) + sizeof(body->sample))
		event->sample.stack =
			parse_stack((const uint64_t *)(&body->sample + 1), event->sample.in_kernel);
}

bool perf_record_parse(const struct perf_event_header *header, struct perf_record *record,
		       uint64_t *lost)
{
	const union body *body = (const void *)(header + 1);
	const struct identity *identity =
		header->type == PERF_RECORD_SAMPLE ?
			&body->sample.identity :
			(const void *)((const char *)header + header->size - sizeof(*identity));
	struct sample_event event = { .pid = (pid_t)identity->pid,
				      .tid = (pid_t)identity->tid,
				      .seconds = 1e-9 * (double)identity->nanoseconds };

	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		parse_sample(header, &event);
		break;
	case PERF_RECORD_SWITCH:
		event.kind = SAMPLE_EVENT_SWITCH;
		event.change.leaves = header->misc & PERF_RECORD_MISC_SWITCH_OUT;
		event.change.is_preempted = header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
		break;
	case PERF_RECORD_MMAP2:
		event.kind = SAMPLE_EVENT_MAP;
		event.map =
			(struct sample_event_map){ .start = body->map.start,
						   .end = body->map.start + body->map.size_bytes,
						   .file_offset = body->map.file_offset,
						   .device = makedev(body->map.major,
								     body->map.minor),
						   .inode = body->map.inode };
		event.text = text_copy((const char *)(&body->map + 1));
		break;
	case PERF_RECORD_COMM:
		event.kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? SAMPLE_EVENT_EXEC :
									 SAMPLE_EVENT_NAME;
		event.tid = (pid_t)body->name.tid;
		event.text = text_copy((const char *)(&body->name + 1));
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		event.kind =
			header->type == PERF_RECORD_FORK ? SAMPLE_EVENT_FORK : SAMPLE_EVENT_EXIT;
		event.pid = (pid_t)body->task.pid;
		event.tid = (pid_t)body->task.tid;
		event.parent.pid = (pid_t)body->task.parent_pid;
		event.parent.tid = (pid_t)body->task.parent_tid;
		break;
	case PERF_RECORD_LOST:
		*lost += body->lost.count;
		return false;
	default:
		return false;
	}
	*record = (struct perf_record){ event, identity->id };
	return true;
}

void perf_record_release(const struct perf_record *record)
{
	free((char *)record->event.text);
	if (record->event.kind == SAMPLE_EVENT_TICK || record->event.kind == SAMPLE_EVENT_FAULT)
		free((void *)record->event.sample.stack);
}
