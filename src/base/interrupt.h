/* Lets long work of our own stop early on Ctrl-C, SIGTERM or SIGHUP, so that what came before it
 * can still be saved. */
#pragma once

#include <signal.h>

/* The one that has come, or 0. */
extern volatile sig_atomic_t interrupt_signal;

/* Until interrupt_release(), these signals only interrupt system calls and set interrupt_signal. A
 * signal that is ignored stays so. */
void interrupt_catch(void);

/* Puts the earlier handlers back. interrupt_signal stays. */
void interrupt_release(void);
