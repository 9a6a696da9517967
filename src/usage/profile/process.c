#include "usage/profile/process.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "platform/host/task.h"

struct profile_process *profile_process(struct profile_processes *all, pid_t pid)
{
	struct profile_process *process = map_get(&all->by_pid, pid);

	if (!process) {
		process = memory_alloc(1, sizeof(*process));
		process->all = all;
		process->pid = pid;
		process->program = text_copy(SYMBOLS_UNKNOWN);
		process->jit = jit_names_open(all->symbols, pid, all->started);
		map_put(&all->by_pid, pid, process);
	}
	return process;
}

static void notice(struct profile_process *process, const struct space_mapping *mapping)
{
	if (image_path(mapping->image)[0] == '/')
		jit_names_notice_file(process->jit, image_path(mapping->image), mapping->map.start,
				      mapping->map.file_offset);
}

void profile_process_map(struct profile_process *process, const struct profile_mapping *mapping)
{
	const struct sample_event_map map = { .start = mapping->start,
					      .end = mapping->end,
					      .file_offset = mapping->file_offset,
					      .inode = mapping->inode };
	struct image *image;

	if (map.start >= map.end)
		return;
	/* One path can hold one file after another, so a known object keeps them apart. */
	image = image_get(&process->all->images, mapping->path, (uintptr_t)mapping->object,
			  mapping->inode);
	if (mapping->object)
		image_share_symbols(image, mapping->object);
	space_add(&process->space, &map, image);
	notice(process, space_find(&process->space, map.start));
}

static void notice_all(struct profile_process *process)
{
	for (size_t i = 0; i < process->space.count; i++)
		notice(process, &process->space.mappings[i]);
}

void profile_process_load(struct profile_process *process)
{
	struct task_status status;

	if (task_read_status(process->pid, process->pid, &status))
		jit_names_set_start(process->jit, task_started_seconds(&status));
	space_load(&process->space, process->pid, &process->all->images);
	notice_all(process);
}

void profile_process_set_program(struct profile_process *process, const char *program)
{
	free(process->program);
	process->program = text_copy(basename(program));
}

void profile_process_inherit(struct profile_process *child, struct profile_process *parent)
{
	profile_process_set_program(child, parent->program);
	space_copy(&child->space, &parent->space);
	notice_all(child);
	python_decoder_copy(&child->python, &parent->python);
	if (parent->generated)
		symbols_inherit_names(symbols_generated(child->all->symbols, child->pid),
				      parent->generated);
}

bool profile_process_locate(uint64_t address, struct unwind_frame *frame, void *context)
{
	struct profile_process *process = context;
	const struct space_mapping *mapping = space_find(&process->space, address);

	if (!mapping)
		return false;
	if (image_is_generated(mapping->image)) {
		if (!process->generated)
			process->generated = symbols_generated(process->all->symbols, process->pid);
		jit_names_seek(process->jit, address);
		frame->object = process->generated;
		frame->offset = address;
		return true;
	}
	frame->object = image_shared_symbols(mapping->image, process->all->symbols, process->pid,
					     &mapping->map);
	frame->offset = address - mapping->map.start + mapping->map.file_offset;
	return true;
}

static void free_process(void *value)
{
	struct profile_process *process = value;

	if (!process)
		return;
	jit_names_close(process->jit);
	space_clear(&process->space);
	python_decoder_clear(&process->python);
	free(process->program);
	free(process);
}

void profile_processes_forget(struct profile_processes *all, pid_t pid)
{
	free_process(map_remove(&all->by_pid, pid));
}

void profile_processes_clear(struct profile_processes *all)
{
	map_clear(&all->by_pid, free_process);
}
