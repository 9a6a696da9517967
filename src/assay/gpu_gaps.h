/* Findings on what could not be seen of a CUDA program, and why. */
#pragma once

#include "usage/gpu/capture.h"
#include "verdict/gpu/judgement.h"

/* Words for a note, or NULL if counting was tried and not refused. */
const char *gpu_gaps_why_no_counting(const struct gpu_capture *capture);

void gpu_gaps_report(const struct gpu_capture *capture, struct document *document);

/* Warns if much of the kernels' time has no FLOPs. */
void gpu_gaps_report_coverage(const struct gpu_judgement *judgement, struct document *document);
