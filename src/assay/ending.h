/* What a result says of the way that the program ended. */
#pragma once

#include "base/process.h"
#include "result/document.h"

/* Records its status, and says so if it did not end well. */
void ending_record(const struct process_end *end, struct document *document);
