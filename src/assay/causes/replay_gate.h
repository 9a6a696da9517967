/* The way into a replay and out of it: what replay_gate.S and the C code agree on. */
#pragma once

/* Offsets in struct trace_registers. */
#define REPLAY_FLAGS 128
#define REPLAY_PC 136
#define REPLAY_FS_BASE 144
#define REPLAY_VECTORS 192
#define REPLAY_COMPONENTS 0xe7

#ifndef __ASSEMBLER__
#include "usage/translate/trace/format.h"

/* Runs from these registers until the code jumps to replay_gate_exit, and saves them again, but for
 * the pc. Returns the ticks in between. */
uint64_t replay_gate_enter(struct trace_registers *registers);
extern const char replay_gate_exit[];

/* A signal handler that puts hwassay's own FS back, and goes on to replay_abandon(). */
void replay_gate_signal(int number);
void replay_abandon(void) __attribute__((noreturn));
#endif
