/* Reads the Python frames of a thread out of CPython 3.10 to 3.14, without the interpreter's help.
 *
 * It allocates nothing, keeps no state of its own and calls only memcpy() and its kin, so it can
 * run in a signal handler, in an injected library or in another process. The memory may change
 * while it is read: a walk then ends early. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct python_memory {
	/* False, and no fault, unless all of it could be read. */
	bool (*read)(void *context, uint64_t address, void *bytes, size_t size_bytes);
	void *context;
};

/* Where CPython keeps things: offsets in its structures. 0 where a version has no such field, but
 * for `next_interpreter`, `code`, `current_frame` and `type`. */
struct python_layout {
	uint32_t interpreters;				  /* _PyRuntimeState */
	uint32_t next_interpreter, threads;		  /* PyInterpreterState */
	uint32_t next_thread, pthread, tid;		  /* PyThreadState */
	uint32_t thread_frame, cframe;			  /* the same */
	uint32_t current_frame, previous_cframe;	  /* _PyCFrame */
	uint32_t previous, code, instruction, mark;	  /* a frame; `mark` is is_entry or owner */
	uint32_t type;					  /* PyObject */
	uint32_t file, name, lines, first_line, bytecode; /* PyCodeObject */
	uint32_t bytes_size, bytes_data;		  /* PyBytesObject */
	uint32_t text_size, text_state, ascii_data, other_data; /* PyUnicodeObject */
	uint32_t text_kind_shift;				/* in `text_state` */
};

/* One process's interpreter. */
struct python_runtime {
	uint64_t state;	    /* the address of _PyRuntime */
	uint64_t code_type; /* and of PyCode_Type */
	unsigned minor;	    /* of its version */
	struct python_layout layout;
};

enum python_finding { PYTHON_ABSENT, PYTHON_UNSUPPORTED, PYTHON_FOUND };

/* Looks in the loaded object whose ELF header is at `base`. The interpreter is in the executable or
 * in a library named libpython*. Inside a process, `base` is the dli_fbase that dladdr() gives for
 * dlsym(RTLD_DEFAULT, "_PyRuntime"). It takes a few dozen reads. */
enum python_finding python_locate(const struct python_memory *memory, uint64_t base,
				  struct python_runtime *runtime);

#define PYTHON_SENT_SLOTS 1024

/* What a walk remembers of one thread. Zero it and set one of the first two: at first, after a
 * fork, and whenever a record was not delivered. */
struct python_thread {
	uint64_t pthread; /* pthread_self(), which on x86-64 is the base of FS */
	uint64_t tid;
	uint64_t state; /* its PyThreadState, when last seen */
	uint64_t sent[PYTHON_SENT_SLOTS];
};

/* Enough for all but very deep stacks, which are marked as cut. */
#define PYTHON_RECORD_BYTES 16384

/* Writes a record for decoder.h, and returns its size: 0 if the thread runs no Python. It does not
 * matter who holds the GIL. Names and line tables are in it only the first time. */
size_t python_walk(const struct python_memory *memory, const struct python_runtime *runtime,
		   struct python_thread *thread, void *record, size_t capacity_bytes);

/* The same for a thread that stands still, so that its frames and their code stay where they are.
 * Those are read through `held`, which need not allow for their being unmapped at that moment. */
size_t python_walk_still(const struct python_memory *memory, const struct python_memory *held,
			 const struct python_runtime *runtime, struct python_thread *thread,
			 void *record, size_t capacity_bytes);
