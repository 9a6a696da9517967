/* Reads one process's log (log_format.h) into a recording, a line at a time. */
#pragma once

#include "usage/gpu/recording.h"

struct gpu_log_reader;

/* `folder` holds the cubins. With `only_counts` the log is of a second run, and gives nothing but
 * counts to the variants that have none. */
struct gpu_log_reader *gpu_log_reader_new(struct gpu_recording *recording, const char *folder,
					  bool only_counts);

/* Takes any text, without its line end, and may change it. */
void gpu_log_read_line(struct gpu_log_reader *reader, char *line);

void gpu_log_reader_close(struct gpu_log_reader *reader);

/* The subject of an operation in the timeline: a struct gpu_batch, or else one of these. */
const char *gpu_log_subject_name(const void *subject);
