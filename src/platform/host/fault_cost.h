/* What a page fault costs on this machine. */
#pragma once

/* The CPU time of first touching a small page of fresh memory. Takes about a millisecond. */
double fault_cost_seconds(void);
