/* What the commands that watch running processes share: their options, and Ctrl-C. */
#pragma once

#include <argp.h>
#include <signal.h>
#include <sys/types.h>

#define WATCHING_SHORTEST_SECONDS 0.1

/* For argp parsers. The first appends to an array that ARRAY_APPEND() has made. */
error_t watching_parse_pids(const char *text, pid_t **pids, size_t *count);
error_t watching_parse_time(const char *option, const char *text, double *seconds);

/* From now on SIGINT, SIGTERM and SIGHUP only set the flag, unless they were ignored. */
void watching_catch_interrupts(void);
extern volatile sig_atomic_t watching_interrupted;
