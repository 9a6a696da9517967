#include "limits/cpu/insn/enumerate.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "limits/cpu/insn/policy.h"
#include "limits/cpu/insn/recipes.h"

/* The byte layouts are those of Intel's Software Developer's Manual, volume 2, chapter 2. */
#define MODRM_REGISTER 0xc3 /* register 3 */
#define MODRM_MEMORY 0x04
#define SIB 0x2e /* register 5 as the index: a gather's registers must all differ */
#define VEX 0xc4
#define XOP 0x8f
#define EVEX 0x62
#define NO_EXTENSION_BITS 0xe0 /* R, X and B, which are stored inverted */
#define NO_EXTRA_REGISTER 0x78 /* vvvv, likewise */

struct search {
	struct insn_catalogue *catalogue;
	struct map seen; /* by a hash of name and encoding */
};

static void add_form(struct search *search, struct insn_form *form)
{
	struct insn_catalogue *catalogue = search->catalogue;
	uint64_t key;

	form_set_name(form);
	key = text_hash(form->name) + form->encoding;
	if (map_get(&search->seen, key))
		return;
	map_put(&search->seen, key, catalogue);
	*ARRAY_APPEND(catalogue->forms, catalogue->count) = *form;
}

/* lea costs what its address has: an index, a scale, a displacement. */
static void add_addresses(struct search *search, struct insn_form *form)
{
	static const unsigned scales[] = { 0, 1, 8 };
	struct form_operand *address = &form->operands[1];

	for (size_t i = 0; i < 2 * ARRAY_LENGTH(scales); i++) {
		address->scale = scales[i / 2];
		address->displaced = i % 2;
		if (address->scale || address->displaced)
			add_form(search, form);
	}
}

static bool can_repeat_one_register(const struct insn_form *form)
{
	for (size_t i = 1; i < form->operand_count; i++)
		if (form->operands[i].shape != form->operands[0].shape)
			return false;
	return true;
}

static void consider(struct search *search, const struct x86_instruction *instruction)
{
	const struct insn_extension *extension =
		&search->catalogue->extensions[instruction->info.meta.isa_set];
	struct insn_form form;

	if (!*extension->name || !policy_allows(instruction) ||
	    !form_from_instruction(instruction, &form) ||
	    (form.masked && !policy_wants_mask(instruction)))
		return;
	form.extension = extension->name;
	form.supported = extension->supported;
	form.recipe = &search->catalogue->recipes[form.mnemonic];
	if (form_has_shape(&form, SHAPE_ADDRESS)) {
		add_addresses(search, &form);
		return;
	}
	add_form(search, &form);
	form.same_register = true;
	if (form.recipe->idiom && can_repeat_one_register(&form))
		add_form(search, &form);
}

/* Tries each opcode after `lead`, with a register and with memory. The middle field of the ModRM
 * byte may extend the opcode; where it names a register instead, one that decodes is enough. */
static void try_opcodes(struct search *search, const uint8_t *lead, size_t lead_bytes)
{
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH + 8] = { 0 };
	uint8_t *opcode = mempcpy(bytes, lead, lead_bytes);

	opcode[2] = SIB;
	for (unsigned code = 0; code < 2 * 256; code++) {
		bool settled = false;

		opcode[0] = code / 2;
		for (unsigned middle = 0; middle < 8 && !settled; middle++) {
			struct x86_instruction instruction;

			opcode[1] = (code % 2 ? MODRM_MEMORY : MODRM_REGISTER) | middle << 3;
			if (!x86_decode(bytes, sizeof(bytes), &instruction))
				continue;
			/* Otherwise the "opcode" was one more prefix or escape. */
			if (instruction.info.opcode != opcode[0] ||
			    instruction.info.attributes &
				    (ZYDIS_ATTRIB_HAS_ADDRESSSIZE | ZYDIS_ATTRIB_HAS_SEGMENT))
				break;
			consider(search, &instruction);
			for (size_t i = 0; i < instruction.info.operand_count_visible; i++)
				settled |= instruction.operands[i].encoding ==
					   ZYDIS_OPERAND_ENCODING_MODRM_REG;
		}
	}
}

static void try_legacy(struct search *search)
{
	static const char *const sizes[] = { "", "\x66" };
	static const char *const prefixes[] = { "", "\xf0", "\xf2", "\xf3" };
	static const char *const widths[] = { "", "\x48" };
	static const char *const maps[] = { "", "\x0f", "\x0f\x38", "\x0f\x3a" };

	for (unsigned i = 0; i < 64; i++) {
		char *lead = text_format("%s%s%s%s", sizes[i & 1], prefixes[i >> 1 & 3],
					 widths[i >> 3 & 1], maps[i >> 4]);

		try_opcodes(search, (const uint8_t *)lead, strlen(lead));
		free(lead);
	}
}

static void try_vex(struct search *search, uint8_t escape, unsigned map)
{
	for (unsigned wide = 0; wide < 2; wide++)
		for (unsigned length_and_prefix = 0; length_and_prefix < 8; length_and_prefix++) {
			uint8_t lead[] = { escape, NO_EXTENSION_BITS | map,
					   wide << 7 | NO_EXTRA_REGISTER | length_and_prefix };

			try_opcodes(search, lead, sizeof(lead));
		}
}

static void try_evex(struct search *search, unsigned map, unsigned mask)
{
	for (unsigned length = 0; length < 3; length++)
		for (unsigned i = 0; i < 8; i++) {
			unsigned wide = i / 4, prefix = i % 4;
			uint8_t lead[] = { EVEX, NO_EXTENSION_BITS | 0x10 | map,
					   wide << 7 | NO_EXTRA_REGISTER | 0x04 | prefix,
					   length << 5 | 0x08 | mask };

			try_opcodes(search, lead, sizeof(lead));
		}
}

static int compare_forms(const void *a, const void *b)
{
	const struct insn_form *left = a, *right = b;
	int order =
		strcmp(ZydisMnemonicGetString(left->mnemonic), ZydisMnemonicGetString(right->mnemonic)) ?:
			form_uses_memory(left) - form_uses_memory(right) ?:
			left->locked - right->locked;

	return order					   ?:
		       strverscmp(left->name, right->name) ?:
		       (int)left->encoding - (int)right->encoding;
}

void enumerate_forms(const struct cpu_model *model, struct insn_catalogue *catalogue)
{
	static const unsigned evex_maps[] = { 1, 2, 3, 5, 6 };
	struct search search = { .catalogue = catalogue };

	*catalogue = (struct insn_catalogue){ .extensions = extensions_load(model),
					      .recipes = recipes_load() };
	try_legacy(&search);
	for (unsigned map = 0; map < 3; map++) {
		try_vex(&search, VEX, 1 + map);
		try_vex(&search, XOP, 8 + map);
	}
	for (size_t i = 0; i < ARRAY_LENGTH(evex_maps); i++)
		try_evex(&search, evex_maps[i], 0);
	try_evex(&search, 2, FORM_MASK_REGISTER); /* the map of all that policy_wants_mask() */
	map_clear(&search.seen, NULL);
	qsort(catalogue->forms, catalogue->count, sizeof(*catalogue->forms), compare_forms);
}

void enumerate_release(struct insn_catalogue *catalogue)
{
	free(catalogue->forms);
	free(catalogue->extensions);
	free(catalogue->recipes);
	*catalogue = (struct insn_catalogue){ 0 };
}
