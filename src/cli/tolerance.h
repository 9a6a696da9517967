/* --tolerance, which `diff` and `compare` share. */
#pragma once

#include <argp.h>

/* "5%" or "5" becomes 0.05. For argp parsers. */
error_t tolerance_parse(const char *text, double *tolerance);
