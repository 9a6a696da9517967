/* The time of a program that the translator gives up on while it runs. Each process that goes on
 * natively is handed over to the native sampler, which feeds the same profile. */
#pragma once

#include "usage/sample/recorder.h"
#include "usage/translate/translate.h"

/* Prepares `options`, which must have a profile. The recorder's observer must come before the
 * translator's. */
struct recorder *handover_prepare(struct translate_options *options);

/* After a run that was refused for the reason in `err`: adds its time, its profile and a warning.
 */
void handover_tabulate(const struct recorder *recorder, struct counts *counts,
		       const struct process_end *end, const struct error *err,
		       struct document *document);

/* The warning alone. */
void handover_warn(const struct error *err, struct document *document);
