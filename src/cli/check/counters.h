/* hwassay check --counters. */
#pragma once

#include "cli/command.h"
#include "usage/pmu/machine.h"

int check_counters(struct invocation *call, const struct pmu_machine_choice *choice,
		   struct error *err);
