/* What CUPTI tells of the program's driver calls: launches, graphs and the loading of code. */
#pragma once

#include "usage/gpu/collector/api.h"

CUptiResult callbacks_start(void);
void callbacks_stop(void);
