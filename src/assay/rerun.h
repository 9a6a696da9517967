/* Whether a program can be run again on the same input. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* What is known before the first run: words that follow "because", or NULL if nothing stands in
 * the way. */
const char *rerun_obstacle(char *const *program);

/* The descriptors that the program inherits for reading. */
struct rerun_inputs {
	struct rerun_file {
		int fd;
		off_t offset;
	} * files;
	size_t file_count;
	int watch_fd; /* on terminals and pipes; -1 if there are none */
	bool has_socket;
	bool is_blind; /* something could not be watched */
};

void rerun_inputs_open(struct rerun_inputs *inputs);
void rerun_inputs_close(struct rerun_inputs *inputs);

/* After a run: rewinds the files. Returns an obstacle as above if it read what can't be rewound. */
const char *rerun_inputs_rewind(const struct rerun_inputs *inputs);
