/* How the table `call_paths` spells a path: its frames from the outermost, joined by ';'. */
#pragma once

#define CALL_PATHS_TABLE "call_paths"

/* The last frame of the calls that were too small for rows of their own. */
#define CALL_PATHS_SMALL_CALLS "[small calls]"

/* A new string: any bytes as a frame. It is printable, and each ';' is spelled out as \x3b. */
char *call_paths_escape(const char *name);

/* Puts the semicolons back in one frame, in place. */
char *call_paths_unescape(char *frame);
