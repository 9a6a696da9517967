/* The timed loops of a selection of forms, as machine code. */
#pragma once

#include "limits/cpu/insn/body.h"
#include "limits/cpu/insn/select.h"
#include "limits/cpu/insn/values.h"
#include "platform/timing/code_timing.h"

struct insn_loop {
	struct body_plan plan;
	struct code_timing_loop timed; /* whose uses are those of the form */
	unsigned chains;
	ZydisMnemonic way_back;
	bool unencodable;

	/* Places in the code. The body is `periods` copies of its first `period_bytes`. */
	size_t set_up;
	size_t set_up_end;
	size_t body;
	size_t period_bytes;
	unsigned periods;
};

struct insn_loops {
	struct insn_loop *items; /* those of a form are adjacent, in the order of the selection */
	size_t count;
	struct assembler code;
};

void loops_build(const struct insn_selection *selection, struct insn_loops *loops);

/* Times those that could be encoded. `plan` says where and for how long. */
int loops_measure(struct insn_loops *loops, struct code_timing_plan plan, struct error *err);
void loops_release(struct insn_loops *loops);

/* The first loop after `first` that belongs to another form. */
size_t loops_end_of_form(const struct insn_loops *loops, size_t first);
