/* Each run of Python frames is followed by an anchor: an address in the C frame of the evaluation
 * loop that runs them. Up to 3.11 that is the loop's _PyCFrame, and later its entry frame. */
#include "platform/python/walker.h"

#include <string.h>

#include "platform/python/record.h"

#define LIST_LIMIT 4096 /* of interpreters and threads, in case a list is torn */
#define FRAME_LIMIT 512
#define STRUCTURE_BYTES 256    /* hold the fields that are read of any structure */
#define POINTER_TAGS 3	       /* the low bits of a stack reference */
#define OWNED_BY_C_STACK 3     /* and above: enum _frameowner */
#define GLIBC_TID_OFFSET 0x2d0 /* in struct pthread, on x86-64 */
#define HASH_FACTOR 0x9e3779b97f4a7c15

/* A slot of `sent` has the high bits of an id, and below them the bytes sent of its line table. */
#define SENT_BYTES_MASK 0xffffffU
#define SENT_ALL SENT_BYTES_MASK
#define SLOT_TRIES 32

struct walk {
	const struct python_memory *memory;
	const struct python_runtime *runtime;
	const struct python_layout *layout;
	struct python_thread *thread;
	char *record;
	size_t used_bytes;
	size_t capacity_bytes; /* less the room for a last item */
	bool is_full;
};

struct structure {
	char bytes[STRUCTURE_BYTES];
};

static bool read_bytes(const struct walk *walk, uint64_t address, void *bytes, size_t size_bytes)
{
	return walk->memory->read(walk->memory->context, address, bytes, size_bytes);
}

/* 0 if it can't be read. */
static uint64_t read_word(const struct walk *walk, uint64_t address, uint32_t field)
{
	uint64_t word;

	return address && read_bytes(walk, address + field, &word, sizeof(word)) ? word : 0;
}

static uint32_t greater(uint32_t a, uint32_t b)
{
	return a > b ? a : b;
}

static bool read_structure(const struct walk *walk, uint64_t address, uint32_t last_field,
			   struct structure *structure)
{
	return address && last_field <= STRUCTURE_BYTES - sizeof(uint64_t) &&
	       read_bytes(walk, address, structure, last_field + sizeof(uint64_t));
}

static uint64_t word_at(const struct structure *structure, uint32_t field)
{
	uint64_t word = 0;

	if (field <= STRUCTURE_BYTES - sizeof(word))
		memcpy(&word, structure->bytes + field, sizeof(word));
	return word;
}

static bool read_state(const struct walk *walk, uint64_t address, struct structure *state)
{
	return read_structure(walk, address, greater(walk->layout->pthread, walk->layout->tid),
			      state);
}

static bool is_of_thread(const struct walk *walk, const struct structure *state)
{
	uint64_t pthread = word_at(state, walk->layout->pthread);

	if (walk->thread->pthread)
		return pthread == walk->thread->pthread;
	if (walk->layout->tid)
		return word_at(state, walk->layout->tid) == walk->thread->tid;
	return (uint32_t)read_word(walk, pthread, GLIBC_TID_OFFSET) == walk->thread->tid;
}

/* 0 unless the state is that of the thread, and has a frame. */
static uint64_t top_frame(const struct walk *walk, const struct structure *state)
{
	const struct python_layout *layout = walk->layout;

	if (!is_of_thread(walk, state))
		return 0;
	if (layout->thread_frame)
		return word_at(state, layout->thread_frame);
	return read_word(walk, word_at(state, layout->cframe), layout->current_frame);
}

/* A thread of C's gets a new state for each call into Python, so a kept one can be stale. */
static uint64_t find_top_frame(const struct walk *walk, struct structure *state)
{
	const struct python_layout *layout = walk->layout;
	uint64_t frame = read_state(walk, walk->thread->state, state) ? top_frame(walk, state) : 0;
	uint64_t interpreter =
		frame ? 0 : read_word(walk, walk->runtime->state, layout->interpreters);

	for (int steps = 0; interpreter && steps < LIST_LIMIT; steps++) {
		uint64_t address = read_word(walk, interpreter, layout->threads);

		for (; steps < LIST_LIMIT && read_state(walk, address, state); steps++) {
			frame = top_frame(walk, state);
			walk->thread->state = frame ? address : 0;
			if (frame)
				return frame;
			address = word_at(state, layout->next_thread);
		}
		interpreter = read_word(walk, interpreter, layout->next_interpreter);
	}
	return frame;
}

static bool has_room(struct walk *walk, size_t data_bytes)
{
	walk->is_full |=
		walk->used_bytes + sizeof(struct python_item) + data_bytes > walk->capacity_bytes;
	return !walk->is_full;
}

static char *next_data(const struct walk *walk)
{
	return walk->record + walk->used_bytes + sizeof(struct python_item);
}

/* Its data must be in place. */
static void put_item(struct walk *walk, struct python_item item)
{
	memcpy(walk->record + walk->used_bytes, &item, sizeof(item));
	walk->used_bytes += sizeof(item) + item.data_bytes;
}

/* Of a long one, the end is kept: that is where a path has its file. */
static struct python_text copy_text(const struct walk *walk, uint64_t address, char *to)
{
	enum { KIND_MASK = 7, COMPACT = 8, ASCII = 16 };
	const struct python_layout *layout = walk->layout;
	uint64_t state = read_word(walk, address, layout->text_state) >> layout->text_kind_shift;
	uint64_t size_bytes = read_word(walk, address, layout->text_size) * (state & KIND_MASK);
	uint64_t end =
		address + (state & ASCII ? layout->ascii_data : layout->other_data) + size_bytes;

	if (size_bytes > PYTHON_TEXT_LIMIT_BYTES)
		size_bytes = PYTHON_TEXT_LIMIT_BYTES;
	if (!(state & COMPACT) || !read_bytes(walk, end - size_bytes, to, size_bytes))
		return (struct python_text){ 0 };
	return (struct python_text){ (uint16_t)size_bytes, state & KIND_MASK };
}

static bool send_names(struct walk *walk, uint64_t id, const struct structure *code)
{
	struct python_names names = { .minor = walk->runtime->minor };
	char *text = next_data(walk) + sizeof(names);

	if (!has_room(walk, sizeof(names) + (size_t)2 * PYTHON_TEXT_LIMIT_BYTES))
		return false;
	names.name = copy_text(walk, word_at(code, walk->layout->name), text);
	names.file =
		copy_text(walk, word_at(code, walk->layout->file), text + names.name.size_bytes);
	if (!names.name.character_bytes || !names.file.character_bytes)
		return false;
	memcpy(next_data(walk), &names, sizeof(names));
	put_item(walk, (struct python_item){
			       PYTHON_ITEM_NAMES,
			       sizeof(names) + names.name.size_bytes + names.file.size_bytes,
			       (int32_t)word_at(code, walk->layout->first_line), id });
	return true;
}

/* Half of the record is kept for frames and names, so a long table takes several walks. */
static uint32_t send_lines(struct walk *walk, uint64_t id, uint64_t table, uint32_t sent_bytes)
{
	uint64_t size_bytes = read_word(walk, table, walk->layout->bytes_size);
	size_t used_bytes = walk->used_bytes + sizeof(struct python_item);
	size_t count =
		walk->capacity_bytes / 2 > used_bytes ? walk->capacity_bytes / 2 - used_bytes : 0;

	if (size_bytes <= sent_bytes || size_bytes >= SENT_ALL)
		return SENT_ALL;
	if (count > size_bytes - sent_bytes)
		count = size_bytes - sent_bytes;
	if (!count || !read_bytes(walk, table + walk->layout->bytes_data + sent_bytes,
				  next_data(walk), count))
		return sent_bytes;
	put_item(walk, (struct python_item){ PYTHON_ITEM_LINES, (uint16_t)count,
					     (int32_t)sent_bytes, id });
	return sent_bytes + count == size_bytes ? SENT_ALL : (uint32_t)(sent_bytes + count);
}

/* The address alone would not do, since a freed code object's is soon used again. */
static uint64_t identify(const struct walk *walk, uint64_t address, const struct structure *code)
{
	const struct python_layout *layout = walk->layout;
	const uint64_t parts[] = {
		word_at(code, layout->name),	   word_at(code, layout->file),
		word_at(code, layout->lines),	   (uint32_t)word_at(code, layout->first_line),
		word_at(code, layout->bytes_size), address,
	};
	uint64_t id = 0;

	for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); i++) {
		id = (id ^ parts[i]) * HASH_FACTOR;
		id ^= id >> 32;
	}
	return id;
}

/* Its own slot or a free one; when they run short, all are freed. Two functions of one stack that
 * fought for a slot would start their line tables anew in each walk, and never finish them. */
static uint64_t *slot_for(struct python_thread *thread, uint64_t id)
{
	for (uint64_t i = 0; i < SLOT_TRIES; i++) {
		uint64_t *slot = &thread->sent[(id + i * (id >> 32 | 1)) % PYTHON_SENT_SLOTS];

		if (!*slot || (*slot ^ id) <= SENT_BYTES_MASK)
			return slot;
	}
	memset(thread->sent, 0, sizeof(thread->sent));
	return &thread->sent[id % PYTHON_SENT_SLOTS];
}

static bool send_code(struct walk *walk, uint64_t id, const struct structure *code)
{
	uint64_t *slot = slot_for(walk->thread, id);
	uint64_t tag = id & ~(uint64_t)SENT_BYTES_MASK;

	if ((*slot ^ tag) > SENT_BYTES_MASK) {
		if (!send_names(walk, id, code))
			return false;
		*slot = tag;
	}
	if ((*slot & SENT_BYTES_MASK) != SENT_ALL)
		*slot = tag | send_lines(walk, id, word_at(code, walk->layout->lines),
					 *slot & SENT_BYTES_MASK);
	return true;
}

static bool send_frame(struct walk *walk, const struct structure *frame)
{
	const struct python_layout *layout = walk->layout;
	uint64_t address = word_at(frame, layout->code) & ~(uint64_t)POINTER_TAGS;
	uint64_t offset = word_at(frame, layout->instruction);
	struct structure code;
	uint64_t id;

	if (!read_structure(walk, address, layout->lines, &code) ||
	    word_at(&code, layout->type) != walk->runtime->code_type)
		return false;
	/* The interpreter's own trampolines have no source. */
	if (!(uint32_t)word_at(&code, layout->first_line))
		return true;
	id = identify(walk, address, &code);
	if (!send_code(walk, id, &code) || !has_room(walk, 0))
		return false;
	offset = layout->bytecode ? offset - address - layout->bytecode :
				    offset * PYTHON_CODE_UNIT_BYTES;
	put_item(walk, (struct python_item){ PYTHON_ITEM_FRAME, 0, (int32_t)offset, id });
	return true;
}

static bool send_anchor(struct walk *walk, uint64_t address)
{
	if (has_room(walk, 0))
		put_item(walk, (struct python_item){ .kind = PYTHON_ITEM_ANCHOR, .id = address });
	return !walk->is_full;
}

/* False if there are frames beyond those that were sent. */
static bool send_frames(struct walk *walk, uint64_t address, uint64_t cframe)
{
	const struct python_layout *layout = walk->layout;
	unsigned minor = walk->runtime->minor;
	struct structure frame;

	for (int i = 0; address && i < FRAME_LIMIT; i++) {
		uint8_t mark;
		bool sent;

		if (!read_structure(walk, address, greater(layout->instruction, layout->mark),
				    &frame))
			return false;
		mark = (uint8_t)word_at(&frame, layout->mark);
		sent = minor >= 12 && mark >= OWNED_BY_C_STACK ? send_anchor(walk, address) :
								 send_frame(walk, &frame);
		if (sent && (minor == 10 || (minor == 11 && mark))) {
			sent = send_anchor(walk, cframe);
			cframe = read_word(walk, cframe, layout->previous_cframe);
		}
		if (!sent)
			return false;
		address = word_at(&frame, layout->previous);
	}
	return !address;
}

size_t python_walk_still(const struct python_memory *memory, const struct python_memory *held,
			 const struct python_runtime *runtime, struct python_thread *thread,
			 void *record, size_t capacity_bytes)
{
	struct walk walk = { memory, runtime, &runtime->layout, thread, record, 0, 0, false };
	struct structure state;
	uint64_t frame = find_top_frame(&walk, &state);

	if (!frame || capacity_bytes < sizeof(struct python_item))
		return 0;
	walk.memory = held;
	walk.capacity_bytes = (capacity_bytes < UINT16_MAX ? capacity_bytes : UINT16_MAX) -
			      sizeof(struct python_item);
	if (!send_frames(&walk, frame, word_at(&state, runtime->layout.cframe)) && walk.used_bytes)
		put_item(&walk, (struct python_item){ .kind = PYTHON_ITEM_CUT });
	return walk.used_bytes;
}

size_t python_walk(const struct python_memory *memory, const struct python_runtime *runtime,
		   struct python_thread *thread, void *record, size_t capacity_bytes)
{
	return python_walk_still(memory, memory, runtime, thread, record, capacity_bytes);
}
