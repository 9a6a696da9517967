/* Whether a saved result was made on this machine. A CPU's name doesn't tell: guests of many
 * generations all say "AMD EPYC". */
#pragma once

#include "result/document.h"

enum origin_kind {
	ORIGIN_HERE,
	ORIGIN_TWIN,	  /* another host, which is the same in all that the result records */
	ORIGIN_DOUBTFUL,  /* a machine of another size, or a host that it says too little about */
	ORIGIN_OTHER_CPU, /* so its figures don't hold here */
};

struct origin {
	enum origin_kind kind;
	char words[256]; /* "another kind of CPU (family 25, and here 26)" */
};

/* Records the conditions by which origin_of() knows any result. */
void origin_record(struct document *document);

struct origin origin_of(const struct document *saved);

/* Where the limits in a result were measured. NULL if it doesn't say. */
const char *origin_host(const struct document *saved);
