#include "platform/jit/names.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "platform/host/elf_file.h"
#include "platform/host/task.h"
#include "platform/jit/hotspot.h"
#include "platform/jit/sources.h"

#define LEAST_PAUSE_SECONDS 0.01
#define LONGEST_PAUSE_SECONDS 0.5
#define READING_SHARE 0.02	/* of a CPU */
#define FILE_CLOCK_SECONDS 0.02 /* a file's time can be this far behind */
#define GDB_DESCRIPTOR "__jit_debug_descriptor"

/* A larger table of private symbols is searched only in a library that sounds like a compiler. */
#define SYMBOL_TABLE_LIMIT_BYTES (1 << 20)
#define COMPILER_LIBRARIES "*llvm* *jit* *julia*"

struct mapped_file {
	char *path;
	uint64_t address;
	uint64_t file_offset;
	uint64_t descriptor; /* GDB's, if this has one */
};

struct jit_names {
	struct symbols *symbols;
	pid_t pid;
	double started;
	double next_reading_seconds;

	/* These are learnt while the process lives. */
	bool has_met;
	pid_t own_pid;
	uid_t uid;
	int memory_fd;

	struct mapped_file *files;
	size_t file_count;
	size_t examined_count;
	FILE *perf_map;
	FILE *jitdump;
	struct map gdb_files;
	struct hotspot *hotspot;
};

struct jit_names *jit_names_open(struct symbols *symbols, pid_t pid, double started)
{
	struct jit_names *names = memory_alloc(1, sizeof(*names));

	*names = (struct jit_names){ symbols,	     pid, started, .own_pid = pid, .uid = geteuid(),
				     .memory_fd = -1 };
	return names;
}

void jit_names_set_start(struct jit_names *names, double started)
{
	names->started = started;
}

static struct symbol_object *code_of(const struct jit_names *names)
{
	return symbols_generated(names->symbols, names->pid);
}

/* As the process sees it, which in a container is not as we do. -1 on failure. */
static int open_its_file(const struct jit_names *names, const char *path)
{
	char *inside = text_format("/proc/%d/root%s", names->pid, path);
	int fd = elf_file_descriptor(inside);

	free(inside);
	return fd < 0 && names->own_pid == names->pid ? elf_file_descriptor(path) : fd;
}

void jit_names_notice_file(struct jit_names *names, const char *path, uint64_t address,
			   uint64_t file_offset)
{
	if (!names->jitdump && text_matches_any("jit-*.dump", basename(path), 0)) {
		int fd = open_its_file(names, path);

		names->jitdump = fd < 0 ? NULL : memory_require(fdopen(fd, "r"));
		return;
	}
	for (size_t i = 0; i < names->file_count; i++)
		if (names->files[i].address == address && text_equal(names->files[i].path, path))
			return;
	*ARRAY_APPEND(names->files, names->file_count) =
		(struct mapped_file){ text_copy(path), address, file_offset, 0 };
}

/* Anyone can put a file of that name in /tmp. */
static void open_perf_map(struct jit_names *names)
{
	char *path = text_format("/tmp/perf-%d.map", names->own_pid);
	int fd = open_its_file(names, path);
	struct stat status;

	if (fd >= 0 && fstat(fd, &status) == 0 && (status.st_uid == names->uid || !status.st_uid) &&
	    (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec >=
		    names->started - FILE_CLOCK_SECONDS)
		names->perf_map = memory_require(fdopen(fd, "r"));
	else if (fd >= 0)
		close(fd);
	free(path);
}

/* Java's files spell the names otherwise than its own tables, so a method would be its own rival.
 */
static void read_files(struct jit_names *names, bool are_complete)
{
	if (names->hotspot)
		return;
	if (!names->perf_map)
		open_perf_map(names);
	if (names->perf_map)
		perf_map_read(names->perf_map, are_complete, code_of(names));
	if (names->jitdump)
		jitdump_read(names->jitdump, code_of(names));
}

static uint64_t find_descriptor(Elf *elf, const char *name)
{
	uint64_t address = elf_file_find_symbol(elf, ".dynsym", GDB_DESCRIPTOR);
	GElf_Shdr table;

	if (address || !elf_file_section(elf, ".symtab", &table) ||
	    (table.sh_size > SYMBOL_TABLE_LIMIT_BYTES &&
	     !text_matches_any(COMPILER_LIBRARIES, name, FNM_CASEFOLD)))
		return address;
	return elf_file_find_symbol(elf, ".symtab", GDB_DESCRIPTOR);
}

static bool find_bias(Elf *elf, const struct mapped_file *file, uint64_t *bias)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		*bias = file->address - file->file_offset + segment.p_offset - segment.p_vaddr;
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    file->file_offset < segment.p_offset + segment.p_filesz)
			return true;
	}
	return false;
}

static void examine(struct jit_names *names, struct mapped_file *file)
{
	struct elf_file library;
	uint64_t bias;

	if (elf_file_open(&library, open_its_file(names, file->path)) &&
	    find_bias(library.elf, file, &bias)) {
		file->descriptor = find_descriptor(library.elf, basename(file->path));
		file->descriptor += file->descriptor ? bias : 0;
		if (!names->hotspot && text_equal(basename(file->path), "libjvm.so"))
			names->hotspot = hotspot_open(library.elf, bias, names->memory_fd);
	}
	elf_file_close(&library);
}

static void meet(struct jit_names *names)
{
	pid_t pid;

	names->has_met = true;
	names->own_pid = task_own_id(names->pid);
	names->memory_fd = task_open_memory(names->pid);
	task_read_owner(names->pid, &pid, &names->uid);
}

static void read_all(struct jit_names *names)
{
	double spent_seconds;

	if (!names->has_met)
		meet(names);
	while (names->memory_fd >= 0 && names->examined_count < names->file_count)
		examine(names, &names->files[names->examined_count++]);
	spent_seconds = -clock_seconds_of(CLOCK_THREAD_CPUTIME_ID);
	for (size_t i = 0; i < names->examined_count; i++)
		if (names->files[i].descriptor)
			gdb_jit_read_list(names->memory_fd, names->files[i].descriptor,
					  &names->gdb_files, code_of(names));
	read_files(names, false);
	spent_seconds += clock_seconds_of(CLOCK_THREAD_CPUTIME_ID);
	names->next_reading_seconds =
		clock_seconds() +
		fmin(LEAST_PAUSE_SECONDS + spent_seconds / READING_SHARE, LONGEST_PAUSE_SECONDS);
}

void jit_names_seek(struct jit_names *names, uint64_t address)
{
	struct symbol_object *code = code_of(names);
	bool is_due = clock_seconds() >= names->next_reading_seconds;

	if (is_due)
		read_all(names);
	if (names->hotspot && (is_due || !symbols_is_named(code, address)))
		hotspot_name_code(names->hotspot, address, code);
	symbols_note_sample(code, address);
}

bool jit_names_seek_java_method(struct jit_names *names, uint64_t method)
{
	struct symbol_object *code = code_of(names);

	if (names->hotspot && !symbols_is_named(code, method))
		hotspot_name_method(names->hotspot, method, code);
	return symbols_is_named(code, method);
}

void jit_names_close(struct jit_names *names)
{
	read_files(names, true);
	if (names->perf_map)
		fclose(names->perf_map);
	if (names->jitdump)
		fclose(names->jitdump);
	if (names->memory_fd >= 0)
		close(names->memory_fd);
	for (size_t i = 0; i < names->file_count; i++)
		free(names->files[i].path);
	map_clear(&names->gdb_files, NULL);
	hotspot_close(names->hotspot);
	free(names->files);
	free(names);
}
