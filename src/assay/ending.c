#include "assay/ending.h"

#include <string.h>

void ending_record(const struct process_end *end, struct document *document)
{
	document_set_condition_int(document, "exit_status", end->status);
	if (end->signal)
		document_add_remark(
			document, FINDING_WARNING, "program-killed",
			"The program died by signal %d (%s); this is its work until then.",
			end->signal, strsignal(end->signal));
	else if (end->status)
		document_add_remark(document, FINDING_NOTE, "program-failed",
				    "The program ended with status %d.", end->status);
}
