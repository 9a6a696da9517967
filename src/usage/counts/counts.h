/* What a translated run did: its code by piece, loop and function, its programs and its regions.
 *
 * Code is known by its object and its offset there. The objects belong to a `struct symbols` that
 * the caller owns and that outlives the counts, so a profile on the same set joins by address. */
#pragma once

#include <stddef.h>

#include "platform/host/symbols.h"
#include "platform/x86/width.h"
#include "usage/markers/markers.h"
#include "usage/translate/quantity.h"

#define COUNTS_CACHE_LEVELS 3
#define COUNTS_LINE_BYTES 64

/* The translator gives only `translated_seconds`, of the run and of regions. Whoever has samples or
 * a native run fills the rest. Wall time shares each instant among the threads that worked in it.
 */
struct counts_time {
	/* Native wall time. The parts don't overlap: see counts_wall_seconds(). */
	double seconds;	       /* in user code; all of it, if nothing tells the parts apart */
	double fault_seconds;  /* in the kernel, for this code's page faults */
	double system_seconds; /* in the kernel, for its system calls */
	double asleep_seconds;
	double queued_seconds; /* ready, but without a CPU */

	double cpu_seconds;	   /* native, in user code, summed over threads */
	double spin_seconds;	   /* the part of `cpu_seconds` that only waits */
	double translated_seconds; /* wall time under the translator */
	double faults;
	double spread;	  /* relative, of `seconds`; 0 if it was timed */
	uint64_t samples; /* 0 if it was timed */
};

enum counts_piece_kind {
	COUNTS_PLAIN,	    /* a run of instructions */
	COUNTS_JUMP,	    /* the same, ending in a jump to `target` */
	COUNTS_CONDITIONAL, /* the same, if a condition holds */
	COUNTS_NOT_TAKEN,   /* the times that such a condition did not hold */
	COUNTS_ELEMENTS,    /* the active lanes or repeats of one instruction */
};

/* A counted place in the code, summed over all threads and processes. Pieces overlap where code is
 * entered in the middle. */
struct counts_piece {
	struct symbol_object *object;
	uint64_t offset;
	uint64_t end;
	uint64_t target;
	enum counts_piece_kind kind;
	bool is_paired; /* conditional, with a COUNTS_NOT_TAKEN */
	bool pauses;
	bool returns; /* these two are of its last instruction */
	bool jumps_indirectly;
	bool is_checked; /* for changes, each time that it runs */

	uint64_t runs;
	struct quantities work;

	/* Its widest register, and the instructions that use a whole one. */
	enum x86_width width;
	uint64_t vector_instructions;

	struct counts_function *function;
	struct counts_loop *loop; /* the innermost, or NULL */
};

/* Its work and time include those of its loops, but not those of the functions that it calls.
 * Generated code of one name is one function, however often and in whichever process it was made.
 */
struct counts_function {
	const char *name;
	const char *object_name;
	struct symbol_object *object;
	struct symbol_function *symbol;
	struct quantities work;
	struct counts_time time;
	struct symbol_line hottest_line; /* `file` is NULL until counts_set_hottest_line() */
	int64_t calls;
	const char *no_calls; /* why `calls` is not known, or NULL */
};

/* A cycle in the control flow of one function. Its pieces need not be neighbours. Its work and time
 * are its own, without those of inner loops and called functions. */
struct counts_loop {
	struct symbol_object *object;
	struct counts_function *function;
	struct counts_loop *outer; /* or NULL */
	uint64_t offset;	   /* of the first instruction of its own */
	uint64_t end;		   /* of its last */
	uint64_t test_offset;	   /* within the branch that decides whether it goes on */
	uint64_t iterations;
	struct quantities work;
	struct counts_time time;
	enum x86_width width; /* of its widest arithmetic, or else of its widest register */
	bool is_vectorised;
};

/* What one process did between two execs. */
struct counts_program {
	uint32_t number;
	int32_t pid;
	char *path;
	uint64_t threads;
	struct quantities work;
};

/* A marker region with finished passes, summed over its threads. */
struct counts_region {
	const char *name;
	struct quantities work;
	struct counts_time time;
};

/* Instructions of one mnemonic, extension and width. The strings are static. */
struct counts_form {
	const char *mnemonic;
	const char *extension;
	enum x86_width width;
	uint64_t runs;
};

#define COUNTS_SMALL_TRANSFER_BYTES 1024

/* The sampled time in the kernel for system calls that read or write, summed over threads. */
struct counts_transfers {
	double seconds;
	double small_seconds;	   /* in those that ask for few bytes */
	double small_byte_seconds; /* the same, each weighted by its bytes */
};

struct counts_model {
	bool is_on;
	bool has_l1;
	uint32_t sample_rate; /* it sees one line in this many */
	uint64_t cache_bytes[COUNTS_CACHE_LEVELS];
};

/* Zeroed, but for `symbols`, is empty. */
struct counts {
	struct symbols *symbols;
	struct counts_model model;
	bool needs_no_loops; /* but those that name generated code */
	bool needs_few_rows; /* of `functions`, since only a summary will be shown */

	struct counts_piece *pieces; /* once finished, by object and offset */
	size_t piece_count;
	struct counts_program *programs; /* in the order of starting */
	size_t program_count;
	struct counts_form *forms; /* all of them only with the mix */
	size_t form_count;
	struct counts_transfers reads;
	struct counts_transfers writes;
	struct markers_result markers;
	struct counts_region *regions;
	size_t region_count;
	struct counts_time time; /* of the whole run */
	bool is_sampled;	 /* so a function with no time took next to none */
	char *device_runtimes;	 /* "CUDA, OpenCL", or NULL */
	bool leaves_out_cuda;	 /* from those, since its kernels are being watched */

	/* What is missing. With neither, the counts are complete. */
	char **uncounted; /* why a program ran natively */
	size_t uncounted_count;
	size_t unfinished; /* processes that were still running at the end */

	/* From counts_finish(). */
	struct quantities total;
	struct counts_function *functions; /* by object and offset */
	size_t function_count;
	struct counts_loop *loops; /* inner ones before their outer ones */
	size_t loop_count;
};

/* Orders the pieces, and sums them by function, by loop and in total. Call it again after changing
 * their work: functions and loops are then made anew, without their times. */
void counts_finish(struct counts *counts);

/* Makes a function of each loop in generated code that nothing names, and finishes again. */
void counts_name_generated_loops(struct counts *counts);

void counts_read_markers(struct counts *counts, const struct markers *markers);
void counts_release(struct counts *counts);

/* The most-run piece that holds this instruction, with its function and innermost loop. NULL if the
 * instruction never ran. */
struct counts_piece *counts_find_piece(const struct counts *counts,
				       const struct symbol_object *object, uint64_t offset);

/* Spreads combine as independent errors. */
void counts_time_add(struct counts_time *sum, const struct counts_time *part);

double counts_wall_seconds(const struct counts_time *time);

/* `seconds`, less the part in spin-waits. */
double counts_working_seconds(const struct counts_time *time);

/* Adds to the time of the piece's function and loop. */
void counts_add_time(const struct counts_piece *piece, const struct counts_time *time);

/* Copies `file`, which may be NULL. */
void counts_set_hottest_line(struct counts_function *function, const char *file, int line);

/* Where the loop begins in the source. False without line information. */
bool counts_loop_line(const struct counts_loop *loop, struct symbol_line *line);

/* The most that one program started. */
uint64_t counts_threads(const struct counts *counts);

/* False if the region has no counts. */
bool counts_of_region(const struct markers_region *region, struct quantities *work);

static inline bool counts_piece_is_run(const struct counts_piece *piece)
{
	return piece->kind <= COUNTS_CONDITIONAL;
}
