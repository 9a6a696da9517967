/* The child's half of opencl_list_devices(). Private to this folder. */
#pragma once

#include "platform/opencl/devices.h"

struct opencl_survey {
	const char *library;
	const struct opencl_visitor *visitor;
};

/* Sends every platform and device of the driver, and only then lets the visitor ask, so that a
 * driver that dies on a rare query keeps its numbers. `context` is a struct opencl_survey. */
int survey_driver(void *context, struct error *err);
