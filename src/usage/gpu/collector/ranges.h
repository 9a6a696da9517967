/* The program's NVTX ranges. The collector is NVTX's injected tool. */
#pragma once

#include <stdint.h>

/* The range that a launch by this thread belongs to, or 0. */
uint64_t ranges_current(void);
