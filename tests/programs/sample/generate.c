/* generate HOW: runs two loops in generated code, and publishes their names in a perf map (`map`),
 * a jitdump file (`dump`), through GDB's interface (`gdb`) or not at all. `reuse` names the first
 * loop anew after it has run. Prints its pid. */
#include <elf.h>
#include <fcntl.h>
#include <glob.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define SECOND_OFFSET 256

static const unsigned char loop[] = {
	0x55,			      /* push %rbp */
	0x48, 0x89, 0xe5,	      /* mov %rsp, %rbp */
	0xb9, 0x40, 0x42, 0x0f, 0x00, /* mov $1000000, %ecx */
	0x48, 0x0f, 0xaf, 0xc0,	      /* 1: imul %rax, %rax */
	0xff, 0xc9,		      /* dec %ecx */
	0x75, 0xf8,		      /* jnz 1b */
	0x5d,			      /* pop %rbp */
	0xc3,			      /* ret */
};

static const char names[] = "\0first;one\0second\0.symtab";
enum { FIRST_NAME = 1, SECOND_NAME = 11, TABLE_NAME = 18 };

struct {
	uint32_t version, action;
	void *relevant_entry, *first_entry;
} __jit_debug_descriptor = { .version = 1 };

static void write_map(const char *code)
{
	char path[64];
	FILE *map;

	sprintf(path, "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	fprintf(map, "%lx %zx %s\r\n\n", (uintptr_t)code, sizeof(loop), names + FIRST_NAME);
	fprintf(map, "%p %#zx  %s", code + SECOND_OFFSET, sizeof(loop), names + SECOND_NAME);
	fclose(map);
}

static void write_load(FILE *dump, const char *code, const char *name)
{
	const uint64_t size_bytes = 7 * sizeof(uint64_t) + strlen(name) + 1 + sizeof(loop);
	const uint64_t head[] = { size_bytes << 32, 0, 0, (uintptr_t)code, (uintptr_t)code,
				  sizeof(loop),	    0 };

	fwrite(head, sizeof(head), 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(loop, sizeof(loop), 1, dump);
}

static void write_dump(const char *code)
{
	const uint32_t head[10] = { 0x4a695444, 1, sizeof(head), EM_X86_64 };
	char path[64];
	FILE *dump;

	sprintf(path, "jit-%d.dump", getpid());
	dump = fopen(path, "w+");
	(void)mmap(NULL, getpagesize(), PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
	fwrite(head, sizeof(head), 1, dump);
	write_load(dump, code, names + FIRST_NAME);
	write_load(dump, code + SECOND_OFFSET, names + SECOND_NAME);
	fclose(dump);
}

static void tell_gdb(const char *code)
{
	enum { TEXT = 1, SYMBOLS, NAMES, SECTION_COUNT };
	static struct file {
		Elf64_Ehdr head;
		Elf64_Shdr sections[SECTION_COUNT];
		Elf64_Sym symbols[3];
		char names[sizeof(names)];
	} file = {
		.head = { { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			  ET_REL,
			  EM_X86_64,
			  EV_CURRENT,
			  .e_shoff = offsetof(struct file, sections),
			  .e_shentsize = sizeof(Elf64_Shdr),
			  .e_shnum = SECTION_COUNT,
			  .e_shstrndx = NAMES },
		.sections[TEXT] = { .sh_type = SHT_NOBITS },
		.sections[SYMBOLS] = { TABLE_NAME, SHT_SYMTAB,
				       .sh_offset = offsetof(struct file, symbols),
				       .sh_size = sizeof(file.symbols), .sh_link = NAMES },
		.sections[NAMES] = { 0, SHT_STRTAB, .sh_offset = offsetof(struct file, names),
				     .sh_size = sizeof(names) },
		.symbols[1] = { FIRST_NAME, STT_FUNC, 0, TEXT, 0, sizeof(loop) },
		.symbols[2] = { SECOND_NAME, STT_FUNC, 0, TEXT, SECOND_OFFSET, sizeof(loop) },
	};
	static void *entry[] = { NULL, NULL, &file, (void *)sizeof(file) };

	file.sections[TEXT].sh_addr = (uintptr_t)code;
	memcpy(file.names, names, sizeof(names));
	__jit_debug_descriptor.first_entry = entry;
}

#if __has_attribute(noclone)
__attribute__((noclone))
#endif
__attribute__((noinline)) void
call(const char *code)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 6; clock() < end;)
		((void (*)(void))code)();
}

static void add_to_map(const char *code, size_t size_bytes, const char *name)
{
	char path[64];
	FILE *map;

	sprintf(path, "/tmp/perf-%d.map", getpid());
	map = fopen(path, "a");
	fprintf(map, "%p %zx %s\n", code, size_bytes, name);
	fclose(map);
}

static int is_read_by_parent(void)
{
	char pattern[64], memory[64], target[64];
	glob_t links;
	int found = 0;

	sprintf(pattern, "/proc/%d/fd/*", getppid());
	sprintf(memory, "/proc/%d/mem", getpid());
	glob(pattern, 0, NULL, &links);
	for (size_t i = 0; i < links.gl_pathc; i++) {
		memset(target, 0, sizeof(target));
		found |= readlink(links.gl_pathv[i], target, sizeof(target) - 1) > 0 &&
			 strcmp(target, memory) == 0;
	}
	globfree(&links);
	return found;
}

/* These names are read while the program lives, and on a busy machine its reader can be late. */
static void call_until_read(const char *code)
{
	for (int i = 0; i < 30 && !is_read_by_parent(); i++)
		call(code);
}

static void reuse(const char *code)
{
	add_to_map(code, SECOND_OFFSET + sizeof(loop), "never_run");
	add_to_map(code, SECOND_OFFSET + sizeof(loop), "old");
	call_until_read(code);
	call(code + SECOND_OFFSET);
	call(code);
	add_to_map(code, sizeof(loop), "new");
}

int main(int argc, char **argv)
{
	char *code = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);
	const char *how = argc > 1 ? argv[1] : "";

	memcpy(code, loop, sizeof(loop));
	memcpy(code + SECOND_OFFSET, loop, sizeof(loop));
	mprotect(code, getpagesize(),
		 PROT_READ | PROT_EXEC | (strcmp(how, "writable") == 0 ? PROT_WRITE : 0));
	if (strcmp(how, "dump") == 0)
		write_dump(code);
	if (strcmp(how, "gdb") == 0) {
		tell_gdb(code);
		call_until_read(code);
	}
	if (strcmp(how, "reuse") == 0)
		reuse(code);
	call(code);
	call(code + SECOND_OFFSET);
	/* As late as Java writes one. */
	if (strcmp(how, "map") == 0)
		write_map(code);
	printf("%d %p\n", getpid(), code);
	return 0;
}
