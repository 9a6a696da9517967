/* Our parsers, each with what must hold for any input. A broken property aborts. They are driven by
 * libFuzzer (tools/fuzz) and, briefly and from a fixed seed, by the unit tests. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"

struct fuzz_target {
	const char *name;

	/* `text` is also NUL-terminated. Returns whether the parser accepted it. */
	bool (*run)(const char *text, size_t size_bytes);
	const char *const *seeds; /* valid inputs; ends with NULL */
	bool is_json;
};

/* Ends with NULL. */
extern const struct fuzz_target *const fuzz_targets[];
extern const struct fuzz_target fuzz_document;
extern const struct fuzz_target fuzz_dump;
extern const struct fuzz_target fuzz_cuda_log;
extern const struct fuzz_target fuzz_cuda_listing;
extern const struct fuzz_target fuzz_group_file;
extern const struct fuzz_target fuzz_perf_map;
extern const struct fuzz_target fuzz_jitdump;
extern const struct fuzz_target fuzz_gdb_file;
extern const struct fuzz_target fuzz_python_record;
extern const struct fuzz_target fuzz_python_memory;
extern const struct fuzz_target fuzz_line_table;
extern const struct fuzz_target fuzz_go_functions;
extern const struct fuzz_target fuzz_code;
extern const struct fuzz_target fuzz_function_name;
extern const struct fuzz_target fuzz_trace; /* on x86-64 */

/* The path of a file that holds the text, until the next call. */
const char *fuzz_as_file(const char *text, size_t size_bytes);

/* New text: `text` with a few changes, some of them pieces of the target's seeds. */
char *fuzz_mutate(const struct fuzz_target *target, const char *text, uint64_t *random);

#define fuzz_require(property)                                                         \
	do {                                                                           \
		if (!(property)) {                                                     \
			fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #property); \
			abort();                                                       \
		}                                                                      \
	} while (0)

/* A refusal must come with a message. Returns whether `rc` is a success. */
static inline bool fuzz_accepted(int rc, const struct error *err)
{
	fuzz_require(rc >= 0 || err->message[0]);
	return rc >= 0;
}
