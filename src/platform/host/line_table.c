/* The format is that of DWARF 5, section 6.2, "Line Number Information". */
#include "platform/host/line_table.h"

#include <dwarf.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

struct reader {
	const uint8_t *at;
	const uint8_t *end;
	bool failed;
};

struct header {
	uint8_t instruction_bytes;
	int8_t line_base;
	uint8_t line_range;
	uint8_t opcode_base;
	struct reader operand_counts; /* of the standard opcodes, from 1 on */
};

struct machine {
	struct line_table *table;
	struct line_table_row now; /* its `end` is unused */
	struct line_table_row last;
	bool is_in_sequence;
	bool is_discarded;
};

static const struct line_table_row first_state = { .file = 1, .line = 1 };

/* Moves past the next bytes, and returns a reader of them alone. */
static struct reader take(struct reader *reader, uint64_t size_bytes)
{
	const uint8_t *start = reader->at;

	reader->failed |= size_bytes > (size_t)(reader->end - start);
	reader->at = reader->failed ? reader->end : start + size_bytes;
	return (struct reader){ start, reader->at, reader->failed };
}

static uint64_t read_fixed(struct reader *reader, size_t size_bytes)
{
	struct reader part = take(reader, size_bytes);
	uint64_t value = 0;

	if (!part.failed && size_bytes <= sizeof(value))
		memcpy(&value, part.at, size_bytes);
	return value;
}

static uint64_t read_leb128(struct reader *reader, bool is_signed)
{
	uint64_t value = 0;
	unsigned shift = 0;
	uint64_t byte;

	do {
		byte = read_fixed(reader, 1);
		value |= (byte & 0x7f) << shift;
		shift += 7;
	} while (byte & 0x80 && shift < 64);
	return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

/* Returns the program. The names of files are left to libdw. */
static struct reader read_header(struct reader *section, struct header *header)
{
	uint64_t size_bytes = read_fixed(section, sizeof(uint32_t));
	bool is_64_bit = size_bytes == UINT32_MAX;
	struct reader unit =
		take(section, is_64_bit ? read_fixed(section, sizeof(uint64_t)) : size_bytes);
	uint64_t version = read_fixed(&unit, sizeof(uint16_t));
	struct reader fields;

	take(&unit, version >= 5 ? 2 : 0); /* the sizes of an address and a segment */
	fields = take(&unit, read_fixed(&unit, is_64_bit ? sizeof(uint64_t) : sizeof(uint32_t)));
	header->instruction_bytes = read_fixed(&fields, 1);
	take(&fields, version >= 4 ? 2 : 1); /* operations per instruction, and default_is_stmt */
	header->line_base = (int8_t)read_fixed(&fields, 1);
	header->line_range = read_fixed(&fields, 1);
	header->opcode_base = read_fixed(&fields, 1);
	header->operand_counts = take(&fields, header->opcode_base - 1);
	unit.failed |= fields.failed || version < 2 || version > 5 || !header->line_range;
	return unit;
}

/* A row reaches to the next, so of those at one address the last stands. */
static void add_row(struct machine *machine)
{
	struct line_table *table = machine->table;

	machine->last.end = machine->now.start;
	if (!machine->is_in_sequence)
		machine->is_discarded = machine->now.start == 0 || machine->now.start > INT64_MAX;
	else if (!machine->is_discarded && machine->last.start < machine->last.end)
		*ARRAY_APPEND(table->rows, table->count) = machine->last;
	machine->last = machine->now;
	machine->is_in_sequence = true;
}

static void run_extended(struct machine *machine, struct reader operation)
{
	uint64_t opcode = read_fixed(&operation, 1);

	if (opcode == DW_LNE_set_address) {
		machine->now.start = read_fixed(&operation, operation.end - operation.at);
	} else if (opcode == DW_LNE_end_sequence) {
		add_row(machine);
		machine->now = first_state;
		machine->is_in_sequence = false;
	}
}

static void advance(struct machine *machine, const struct header *header, uint8_t special_opcode)
{
	uint64_t instructions = (special_opcode - header->opcode_base) / header->line_range;

	machine->now.start += instructions * header->instruction_bytes;
}

static void run(struct machine *machine, const struct header *header, struct reader *program)
{
	struct line_table_row *now = &machine->now;
	uint8_t opcode = read_fixed(program, 1);

	if (opcode >= header->opcode_base) {
		advance(machine, header, opcode);
		now->line +=
			header->line_base + (opcode - header->opcode_base) % header->line_range;
		add_row(machine);
		return;
	}
	switch (opcode) {
	case 0:
		run_extended(machine, take(program, read_leb128(program, false)));
		break;
	case DW_LNS_copy:
		add_row(machine);
		break;
	case DW_LNS_advance_pc:
		now->start += read_leb128(program, false) * header->instruction_bytes;
		break;
	case DW_LNS_advance_line:
		now->line += read_leb128(program, true);
		break;
	case DW_LNS_set_file:
		now->file = read_leb128(program, false);
		break;
	case DW_LNS_const_add_pc:
		advance(machine, header, UINT8_MAX);
		break;
	case DW_LNS_fixed_advance_pc:
		now->start += read_fixed(program, sizeof(uint16_t));
		break;
	default:
		for (int i = 0; i < header->operand_counts.at[opcode - 1]; i++)
			read_leb128(program, false);
	}
}

static int compare_rows(const void *first, const void *second)
{
	const struct line_table_row *a = first;
	const struct line_table_row *b = second;

	return (a->start > b->start) - (a->start < b->start);
}

struct line_table *line_table_read(const void *bytes, size_t size_bytes)
{
	struct line_table *table = memory_alloc(1, sizeof(*table));
	struct reader section = { bytes, (const uint8_t *)bytes + size_bytes, false };
	struct machine machine = { .table = table, .now = first_state };
	struct header header;
	struct reader program = read_header(&section, &header);

	while (!program.failed && program.at < program.end)
		run(&machine, &header, &program);
	if (table->count)
		qsort(table->rows, table->count, sizeof(*table->rows), compare_rows);
	return table;
}

void line_table_free(struct line_table *table)
{
	free(table->rows);
	free(table);
}

static int compare_address_to_row(const void *key, const void *item)
{
	const struct line_table_row *row = item;
	uint64_t address = *(const uint64_t *)key;

	return (address >= row->end) - (address < row->start);
}

const struct line_table_row *line_table_find(const struct line_table *table, uint64_t address)
{
	if (!table->count)
		return NULL;
	return bsearch(&address, table->rows, table->count, sizeof(*table->rows),
		       compare_address_to_row);
}
