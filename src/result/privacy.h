/* Keeps secrets out of a document, which people share. */
#pragma once

#include "result/document.h"

/* Masks them in the command line, title, summary, conditions, findings and cells. Listings hold
 * source code, and stay as they are. Doing it again changes nothing. */
void privacy_mask_secrets(struct document *document);
