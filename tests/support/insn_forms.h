/* Every instruction form, whatever this CPU has, for a group of tests. */
#pragma once

#include <stdlib.h>

#include "base/text.h"
#include "limits/cpu/insn/enumerate.h"
#include "support/unit.h"

static struct insn_catalogue catalogue;

static inline int insn_forms_set_up(void **state)
{
	(void)state;
	enumerate_forms(&(struct cpu_model){ 0 }, &catalogue);
	return 0;
}

static inline int insn_forms_tear_down(void **state)
{
	(void)state;
	enumerate_release(&catalogue);
	return 0;
}

static inline const struct insn_form *form_named(const char *name)
{
	for (size_t i = 0; i < catalogue.count; i++)
		if (text_equal(catalogue.forms[i].name, name))
			return &catalogue.forms[i];
	fail_msg("there is no form '%s'", name);
	abort();
}
