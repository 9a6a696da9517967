/* Replays a sample of one saved launch's work-groups. */
#pragma once

#include "usage/banks/replay/module.h"
#include "usage/banks/replay_format.h"

struct replay_launch {
	const struct module_code *code;
	const struct bank_signature *signature;
	int fd;
	double weight; /* the launches that it stands for */
	uint64_t sampled_groups;
};

/* Adds to `totals`, and through local.h to the trace. After a failure the process must end. */
int replay_launch(const struct replay_launch *launch, struct bank_replay_totals *totals,
		  struct error *err);
