/* Loading one of hwassay's libraries into the user's program. */
#pragma once

#include "base/error.h"

/* The path of the library `companion`, if the dynamic loader can be given it. */
int preload_find(const char *companion, char **path, struct error *err);

/* Changes this process's environment, so that the programs which it executes load the library. */
void preload_add(const char *path);

/* Adds `item` to the end of the colon-separated list in an environment variable. */
void preload_append_to_list(const char *variable, const char *item);
