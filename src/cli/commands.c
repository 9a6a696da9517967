/* The list of commands. */
#include <stddef.h>

#include "cli/command.h"

extern const struct command report_command;
extern const struct command bench_command;
extern const struct imitation likwid_perfctr_imitation;
extern const struct imitation likwid_pin_imitation;
extern const struct imitation likwid_bench_imitation;
extern const struct command info_command;
extern const struct command check_command;
extern const struct command peak_command;
extern const struct imitation clinfo_imitation;
extern const struct command insn_command;
extern const struct command stat_command;
extern const struct command events_command;
extern const struct command top_command;
extern const struct command banks_command;
extern const struct command show_command;
extern const struct command diff_command;
extern const struct command compare_command;
extern const struct command doctor_command;

/* clang-format off */
const struct command *const commands[] = {
	&report_command,
	&compare_command,
	&bench_command,
	&info_command,
	&check_command,
	&insn_command,
	&peak_command,
	&stat_command,
	&events_command,
	&top_command,
	&banks_command,
	&show_command,
	&diff_command,
	&doctor_command,
	NULL,
};

const struct imitation *const imitations[] = {
	&likwid_perfctr_imitation,
	&likwid_pin_imitation,
	&likwid_bench_imitation,
	&clinfo_imitation,
	NULL,
};
/* clang-format on */
