/* The format is in Linux's tools/perf/Documentation/jitdump-specification.txt. */
#include <string.h>

#include "platform/jit/sources.h"

#define MAGIC 0x4a695444

enum { RECORD_LOAD, RECORD_MOVE };

struct file_head {
	uint32_t magic, version, size_bytes;
};

struct record_head {
	uint32_t kind, size_bytes;
	uint64_t time;
};

union record {
	struct {
		uint32_t pid, tid;
		uint64_t vma, address, size_bytes, index;
		char name[JIT_NAME_LIMIT_BYTES]; /* and after it, the code */
	} load;
	struct {
		uint32_t pid, tid;
		uint64_t vma, old_address, address, size_bytes, index;
	} move;
};

static void take_record(FILE *file, const struct record_head *head, struct symbol_object *code)
{
	size_t size_bytes = head->size_bytes - sizeof(*head);
	union record record = { 0 };
	struct symbol_function *old;

	if (size_bytes >= sizeof(record))
		size_bytes = sizeof(record) - 1;
	if (fread(&record, 1, size_bytes, file) < sizeof(record.load) - sizeof(record.load.name))
		return;
	if (head->kind == RECORD_LOAD && *record.load.name)
		symbols_name_code(code, record.load.address,
				  record.load.address + record.load.size_bytes, record.load.name);
	if (head->kind != RECORD_MOVE || !symbols_is_named(code, record.move.old_address))
		return;
	old = symbols_function(code, record.move.old_address);
	symbols_name_code(code, record.move.address, record.move.address + record.move.size_bytes,
			  symbols_function_name(old));
}

void jitdump_read(FILE *file, struct symbol_object *code)
{
	struct file_head first;
	struct record_head head;
	long at = ftell(file);
	long end = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : 0;

	fseek(file, at, SEEK_SET);
	if (!at && fread(&first, sizeof(first), 1, file) == 1 && first.magic == MAGIC &&
	    first.size_bytes >= sizeof(first) && first.size_bytes <= end)
		at = first.size_bytes;
	while (at > 0 && fseek(file, at, SEEK_SET) == 0 &&
	       fread(&head, sizeof(head), 1, file) == 1 && head.size_bytes >= sizeof(head) &&
	       head.size_bytes <= end - at) {
		take_record(file, &head, code);
		at += head.size_bytes;
	}
	fseek(file, at, SEEK_SET);
}
