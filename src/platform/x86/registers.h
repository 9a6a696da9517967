/* The general registers of x86-64, by their numbers in the encoding. */
#pragma once

enum x86_gpr { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15 };

#define GPR_COUNT 16
