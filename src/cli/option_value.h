/* The values of options, for argp parsers. Each function returns 0, or says what is wrong with
 * `option`, such as "--size", and returns the code to fail with. */
#pragma once

#include <argp.h>
#include <stdint.h>

error_t option_value_count(const char *option, const char *text, uint64_t least, uint64_t most,
			   uint64_t *count);
error_t option_value_size(const char *option, const char *text, uint64_t *bytes);
error_t option_value_duration(const char *option, const char *text, double *seconds);
error_t option_value_frequency(const char *option, const char *text, double *hertz);
