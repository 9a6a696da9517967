/* To the kernel this process runs the translator, so /proc/PID/exe leads there. However the program
 * spells that link, its own or that of another process of the session, it gets the program's file.
 */
#pragma once

#include "usage/translate/core/thread.h"

/* The system calls that take a path. */
bool disguise_serves(uint32_t number);
long disguise_serve(struct runtime_thread *thread, const struct system_call *call);

/* After a call that disguise_serve() watches: see cpu_watch_system_call(). */
void disguise_check_result(struct runtime_thread *thread);

/* The program that is meant, if following the path's links would end at a translator; or NULL. */
const char *disguise_program_behind(int folder_fd, const char *path);

/* The path of an open file. False if there is none. */
bool disguise_path_of(int fd, char path[PATH_MAX]);
