/* Reads the Python frames of another process, which goes on running meanwhile. */
#pragma once

#include <sys/types.h>

#include "base/map.h"
#include "platform/python/walker.h"

enum python_reader_state {
	PYTHON_READER_UNTRIED,
	PYTHON_READER_ABSENT,
	PYTHON_READER_UNSUPPORTED,
	PYTHON_READER_DENIED,
	PYTHON_READER_READY,
};

/* For one process between two execs. A zeroed struct is untried. */
struct python_reader {
	enum python_reader_state state;
	int memory_fd;
	struct python_runtime runtime;
	struct map threads;
};

/* Tell it of each file that is mapped: the interpreter may be loaded late. */
void python_reader_notice_file(struct python_reader *reader, const char *path);

/* As python_walk(). */
size_t python_reader_walk(struct python_reader *reader, pid_t tid,
			  char record[PYTHON_RECORD_BYTES]);
void python_reader_forget_thread(struct python_reader *reader, pid_t tid);

/* Makes it untried again. */
void python_reader_clear(struct python_reader *reader);
