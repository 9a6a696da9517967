/* The generated code, read back by the decoder. Nothing here depends on this CPU's extensions. */
#include "support/unit.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "limits/cpu/insn/loops.h"
#include "limits/cpu/insn/policy.h"
#include "support/insn_forms.h"

static struct insn_loops loops_of(const struct insn_form *form)
{
	struct insn_loops loops;

	loops_build(&(struct insn_selection){ &form, 1 }, &loops);
	return loops;
}

/* The uses of the form in one period of a loop. Returns how many there are. */
static size_t decode_uses(const struct insn_loops *loops, const struct insn_loop *loop,
			  struct x86_instruction *uses)
{
	const uint8_t *code = loops->code.bytes + loop->body;
	size_t count = 0;

	for (size_t at = 0; at < loop->period_bytes;) {
		struct insn_form found;

		assert_true(x86_decode(code + at, loop->period_bytes - at, &uses[count]));
		assert_true(policy_allows(&uses[count]));
		at += uses[count].info.length;
		/* The short spelling of `add eax, imm32` is no form, so it does not count. */
		if (!form_from_instruction(&uses[count], &found))
			continue;
		found.same_register = loop->plan.form->same_register;
		form_set_name(&found);
		count += found.encoding == loop->plan.form->encoding &&
			 text_equal(found.name, loop->plan.form->name);
	}
	return count;
}

static void system_instructions_are_refused(void **state)
{
	static const char *const codes[] = {
		"\x0f\x05",	    /* syscall */
		"\x0f\x01\xc1",	    /* vmcall */
		"\x0f\x01\xd9",	    /* vmmcall */
		"\x0f\x01\xd4",	    /* vmfunc */
		"\x0f\x01\xd6",	    /* xtest */
		"\x0f\x01\xef",	    /* wrpkru */
		"\xfa",		    /* cli */
		"\x6c",		    /* insb */
		"\xee",		    /* out */
		"\xcc",		    /* int3 */
		"\x0f\x30",	    /* wrmsr */
		"\x0f\x22\xc0",	    /* mov cr0, rax */
		"\x8e\xe0",	    /* mov fs, eax */
		"\x50",		    /* push */
		"\xa4",		    /* movsb */
		"\xc5\xf8\xae\x16", /* vldmxcsr */
		"\x66\x0f\xf7\xc1", /* maskmovdqu, which stores through rdi */
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(codes); i++) {
		struct x86_instruction instruction;

		assert_true(x86_decode(codes[i], strlen(codes[i]), &instruction));
		if (policy_allows(&instruction))
			fail_msg("%s is allowed",
				 ZydisMnemonicGetString(instruction.info.mnemonic));
	}
}

static void every_loop_holds_its_own_form(void **state)
{
	struct x86_instruction uses[64];

	(void)state;
	assert_true(catalogue.count > 6000);
	for (size_t i = 0; i < catalogue.count; i++) {
		const struct insn_form *form = &catalogue.forms[i];
		struct insn_loops loops = loops_of(form);

		for (const struct insn_loop *loop = loops.items; loop < loops.items + loops.count;
		     loop++) {
			if (loop->unencodable)
				fail_msg("a loop of '%s' can't be encoded", form->name);
			if (!form_has_shape(form, SHAPE_ADDRESS) &&
			    decode_uses(&loops, loop, uses) * loop->periods != loop->timed.uses)
				fail_msg("a loop of '%s' holds another form", form->name);
		}
		loops_release(&loops);
	}
}

static void each_source_gets_a_chain_of_its_own(void **state)
{
	struct insn_loops loops = loops_of(form_named("vfmadd231pd ymm, ymm, ymm"));
	struct x86_instruction uses[64];
	unsigned chained = 0;

	(void)state;
	for (const struct insn_loop *loop = loops.items; loop < loops.items + loops.count; loop++) {
		size_t count = decode_uses(&loops, loop, uses);

		if (loop->plan.kind != BODY_CHAIN)
			continue;
		chained |= 1U << loop->plan.operand;
		for (size_t use = 0; use < count; use++)
			for (size_t operand = 0; operand < 3; operand++)
				assert_int_equal(
					uses[use].operands[0].reg.value ==
						uses[(use + 1) % count].operands[operand].reg.value,
					operand == loop->plan.operand);
	}
	assert_int_equal(chained, 7);
	loops_release(&loops);
}

static void independent_uses_share_only_constants(void **state)
{
	struct insn_loops loops = loops_of(form_named("vaddpd ymm, ymm, ymm"));
	struct x86_instruction uses[64];
	size_t count = decode_uses(&loops, &loops.items[loops.count - 1], uses);

	(void)state;
	assert_true(count >= 12);
	for (size_t use = 0; use < count; use++)
		for (size_t other = 0; other < count; other++)
			for (size_t operand = use == other; operand < 3; operand++)
				assert_int_not_equal(uses[use].operands[0].reg.value,
						     uses[other].operands[operand].reg.value);
	loops_release(&loops);
}

static void a_division_reproduces_its_dividend(void **state)
{
	(void)state;
	for (int fast = 0; fast < 2; fast++) {
		struct insn_values values = values_choose(form_named("idiv r64"), fast);
		__int128 dividend = (__int128)values.hidden[RDX] << 64 | values.hidden[RAX];

		assert_int_equal(dividend / (int64_t)values.constant, values.hidden[RAX]);
		assert_int_equal(dividend % (int64_t)values.constant, values.hidden[RDX]);
	}
}

static void a_fault_costs_only_its_own_loop(void **state)
{
	struct insn_loops loops = loops_of(form_named("add r64, r64"));
	unsigned cpu = sched_getcpu();
	struct code_timing_plan plan = { .cpus = &(struct cpu_list){ &cpu, 1 }, .seconds = 1e-3 };
	struct error err;

	(void)state;
	memcpy(loops.code.bytes + loops.items[1].body, (uint8_t[]){ 0x0f, 0x0b }, 2); /* ud2 */
	assert_int_equal(loops_measure(&loops, plan, &err), 0);
	for (size_t i = 0; i < loops.count; i++) {
		assert_int_equal(loops.items[i].timed.signal, i == 1 ? SIGILL : 0);
		assert_int_equal(loops.items[i].timed.pace.cycles > 0, i != 1);
	}
	loops_release(&loops);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(system_instructions_are_refused),
		cmocka_unit_test(every_loop_holds_its_own_form),
		cmocka_unit_test(each_source_gets_a_chain_of_its_own),
		cmocka_unit_test(independent_uses_share_only_constants),
		cmocka_unit_test(a_division_reproduces_its_dividend),
#ifdef __x86_64__
		cmocka_unit_test(a_fault_costs_only_its_own_loop),
#endif
	};

	return cmocka_run_group_tests(tests, insn_forms_set_up, insn_forms_tear_down);
}
