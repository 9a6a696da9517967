#include "limits/cpu/insn/extensions.h"

#include <stdio.h>
#include <stdlib.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/memory.h"
#include "base/text.h"
#include "base/tsv.h"

extern const char embedded_insn_extensions_tsv[];

/* `place` is "7.0.ebx.5", or empty for what every x86-64 CPU has. */
static bool cpuid_announces(const char *place)
{
#ifdef __x86_64__
	unsigned leaf, subleaf, words[4];
	char *rest;

	if (!*place)
		return true;
	leaf = strtoul(place, &rest, 16);
	subleaf = strtoul(rest + 1, &rest, 16);
	return __get_cpuid_count(leaf, subleaf, &words[0], &words[1], &words[2], &words[3]) &&
	       words[rest[2] - 'a'] >> strtoul(rest + sizeof(".eax"), NULL, 10) & 1;
#else
	(void)place;
	return false;
#endif
}

static bool registers_are_enabled(const struct cpu_model *model, const char *registers)
{
	if (text_equal(registers, "avx512"))
		return cpu_model_has(model, CPU_AVX512F) && cpu_model_has(model, CPU_AVX512VL);
	return !*registers || cpu_model_has(model, CPU_AVX);
}

struct insn_extension *extensions_load(const struct cpu_model *model)
{
	struct insn_extension *extensions =
		memory_alloc(ZYDIS_ISA_SET_MAX_VALUE + 1, sizeof(*extensions));
	struct tsv table;

	tsv_open(&table, embedded_insn_extensions_tsv);
	for (size_t row = 0; row < table.row_count; row++) {
		struct insn_extension extension = {
			.supported =
				cpuid_announces(tsv_text(&table, row, "cpuid")) &&
				registers_are_enabled(model, tsv_text(&table, row, "registers")),
		};

		snprintf(extension.name, sizeof(extension.name), "%s",
			 tsv_text(&table, row, "extension"));
		for (int set = 0; set <= ZYDIS_ISA_SET_MAX_VALUE; set++)
			if (text_matches_any(tsv_text(&table, row, "isa_sets"),
					     ZydisISASetGetString(set), 0))
				extensions[set] = extension;
	}
	tsv_close(&table);
	return extensions;
}
