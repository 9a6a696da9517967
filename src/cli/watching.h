/* The options that the commands which watch running processes share. */
#pragma once

#include <argp.h>
#include <sys/types.h>

#define WATCHING_SHORTEST_SECONDS 0.1

/* For argp parsers. The first appends to an array that ARRAY_APPEND() has made. */
error_t watching_parse_pids(const char *text, pid_t **pids, size_t *count);
error_t watching_parse_time(const char *option, const char *text, double *seconds);
