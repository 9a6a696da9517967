/* The file that is looked into is this program's own. */
#include "support/unit.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "platform/host/symbols.h"

#define OWN_FILE "/proc/self/exe"

static struct symbols *symbols;

/* The compiler would have made this name from C++. */
int mangled(int value) __asm__("_ZN4grid6SolverIdE4stepERKSt6vectorIdSaIdEEi");
int mangled(int value)
{
	return value + 1;
}

int misspelt(int value) __asm__("_Z99cut_short");
int misspelt(int value)
{
	return value + 2;
}

/* An instance of a generic function, as Rust's v0 scheme names it. */
inline void rust_generic(void) __asm__("_RINvCs1_4grid4stepdEB2_");
inline __attribute__((always_inline)) void rust_generic(void)
{
	__asm__ volatile("within_rust_generic: nop");
}

void within_rust_generic(void);
static __attribute__((used)) void rust_caller(void)
{
	rust_generic();
}

/* clang-format off */
enum { LINE_OF_PLAIN = __LINE__ }; static int plain(int value) { return value * 3; }
/* clang-format on */

int inner_alias(int value) __asm__("__inner_alias") __attribute__((alias("plain")));

/* Hand-written code often has labels, and no sizes. */
void kernel(void), kernel_loop(void);
__asm__(".pushsection .text\n.p2align 4\n.globl kernel\nkernel: nop\nkernel_loop: "
	"nop\nret\n.popsection");

struct search {
	uintptr_t address;
	uint64_t file_offset;
};

static int search_object(struct dl_phdr_info *object, size_t size_bytes, void *context)
{
	struct search *search = context;

	(void)size_bytes;
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t within = search->address - object->dlpi_addr - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && within < segment->p_filesz)
			search->file_offset = segment->p_offset + within;
	}
	return 0;
}

static uint64_t offset_of(const void *address)
{
	struct search search = { .address = (uintptr_t)address };

	dl_iterate_phdr(search_object, &search);
	return search.file_offset;
}

static struct symbol_function *function_at(const char *path, uint64_t file_offset)
{
	return symbols_function(symbols_object(symbols, path), file_offset);
}

static const char *name_at(const char *path, uint64_t file_offset)
{
	return symbols_function_name(function_at(path, file_offset));
}

static void every_offset_of_a_function_gives_that_function(void **state)
{
	struct symbol_function *function = function_at(OWN_FILE, offset_of(plain) + 2);

	(void)state;
	assert_string_equal(symbols_function_name(function), "plain");
	assert_int_equal(symbols_function_offset(function), offset_of(plain));
	assert_ptr_equal(function, function_at(OWN_FILE, offset_of(plain)));
}

static void cpp_names_are_demangled(void **state)
{
	(void)state;
	assert_string_equal(name_at(OWN_FILE, offset_of(mangled)),
			    "grid::Solver<double>::step(std::vector<double, std::allocator<double> "
			    "> const&, int)");
	assert_string_equal(name_at(OWN_FILE, offset_of(misspelt)), "_Z99cut_short");
}

static void an_inlined_rust_function_is_demangled(void **state)
{
	struct symbol_object *object = symbols_object(symbols, OWN_FILE);
	struct symbol_scope scopes[SYMBOLS_SCOPE_LIMIT];

	(void)state;
	assert_int_equal(symbols_scopes(object, offset_of(within_rust_generic), scopes), 2);
	assert_string_equal(scopes[1].function, "grid::step");
}

static void a_local_label_does_not_split_assembly(void **state)
{
	(void)state;
	assert_string_equal(name_at(OWN_FILE, offset_of(kernel_loop)), "kernel");
}

static void lines_come_from_dwarf(void **state)
{
	struct symbol_line line;

	(void)state;
	assert_true(symbols_line(symbols_object(symbols, OWN_FILE), offset_of(plain), &line));
	assert_contains(line.file, "symbols_test.c");
	assert_int_equal(line.line, LINE_OF_PLAIN);
}

static void a_library_is_named_by_its_exports(void **state)
{
	void *address = dlsym(RTLD_DEFAULT, "_cmocka_run_group_tests");
	Dl_info library;

	(void)state;
	assert_true(dladdr(address, &library));
	assert_string_equal(name_at(library.dli_fname, offset_of(address) + 1),
			    "_cmocka_run_group_tests");
	assert_contains(symbols_object_name(symbols_object(symbols, library.dli_fname)),
			"libcmocka");
}

static void the_vdso_has_names(void **state)
{
	void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
	void *address = vdso ? dlsym(vdso, "__vdso_getcpu") : NULL;

	(void)state;
	if (!address)
		skip();
	assert_string_equal(name_at("[vdso]", (uintptr_t)address - getauxval(AT_SYSINFO_EHDR)),
			    "getcpu");
}

static void code_without_a_readable_file_still_has_a_name(void **state)
{
	struct symbol_line line;

	(void)state;
	assert_string_equal(name_at("", 64), SYMBOLS_JIT);
	assert_string_equal(name_at("/memfd:code (deleted)", 64), SYMBOLS_JIT);
	assert_string_equal(name_at(SOURCE_ROOT "/LICENSE", 64), SYMBOLS_UNKNOWN);
	assert_string_equal(name_at(SOURCE_ROOT "/src", 64), SYMBOLS_UNKNOWN);
	assert_string_equal(name_at(OWN_FILE, UINT64_MAX), SYMBOLS_UNKNOWN);
	assert_string_equal(symbols_object_name(symbols_object(symbols, "/gone/a.so (deleted)")),
			    "a.so");
	assert_false(symbols_line(symbols_object(symbols, "/gone/a.so"), 64, &line));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_offset_of_a_function_gives_that_function),
		cmocka_unit_test(cpp_names_are_demangled),
		cmocka_unit_test(an_inlined_rust_function_is_demangled),
		cmocka_unit_test(a_local_label_does_not_split_assembly),
		cmocka_unit_test(lines_come_from_dwarf),
		cmocka_unit_test(a_library_is_named_by_its_exports),
		cmocka_unit_test(the_vdso_has_names),
		cmocka_unit_test(code_without_a_readable_file_still_has_a_name),
	};
	int failed;

	symbols = symbols_new();
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	symbols_free(symbols);
	return failed;
}
