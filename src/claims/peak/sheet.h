/* The arithmetic of a peak, which is the same for a CPU and a GPU. Private to this folder. */
#pragma once

#include "platform/gpu/architecture.h"
#include "result/document.h"

struct peak_sheet {
	struct document *document;
	const char *device;
	const char *name;
	const char *unit; /* "CU", "SM" or "core" */
	unsigned units;
	unsigned simds; /* in a unit */
	double hertz;
	const char *clock_origin;
	double nominal_hertz; /* of a CPU, to give the peaks at too; not above 0 for none */
	char *arithmetic;     /* the lines so far */
};

struct peak_sheet_line {
	const char *operation;
	const char *precision; /* makes it a row of `peaks` too; may be NULL */
	struct gpu_rate rate;
	unsigned lanes; /* in a SIMD */
	unsigned flops; /* in a result; 0 for integers and transcendentals */
};

void peak_sheet_add(struct peak_sheet *sheet, const struct peak_sheet_line *line);

/* Null peaks, for a device of which too little is known. */
void peak_sheet_add_unknown(const struct peak_sheet *sheet, const char *reason);

/* Adds the listing, between a line that says what the device is and any remarks. */
void peak_sheet_finish(struct peak_sheet *sheet, const char *introduction, const char *remarks);
