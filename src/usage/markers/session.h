/* What markers.c sets up and read.c reads. */
#pragma once

#include "lib/ledger_format.h"

struct markers {
	struct ledger_header *ledger;
	uint64_t cookie;
	struct ledger_plan plan; /* our own copy: the program can write to the ledger's */
	char *address;		 /* of the ledger, as the program's environment gives it */
	char *likwid_library;	 /* to preload, or NULL */
};
