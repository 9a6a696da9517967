/* Keeps secrets out of a document, which people share. */
#pragma once

#include "result/document.h"

/* Masks them in the command line, title, summary, conditions, findings, cells and
 * listings. Doing it again changes nothing. */
void privacy_mask_secrets(struct document *document);
