/* Reads what people paste into bug reports: clinfo's human, --raw and --json output, the AMD SDK's
 * clinfo, and hwassay's own JSON. Whatever surrounds the dump is passed over. */
#pragma once

#include "claims/inventory.h"
#include "result/document.h"

#define DUMP_FORMAT_HUMAN "the output of clinfo"
#define DUMP_FORMAT_RAW "the output of clinfo --raw"
#define DUMP_FORMAT_SDK "the output of the AMD SDK's clinfo"
#define DUMP_FORMAT_RESULT "a result of hwassay"

#define DUMP_LIMIT_BYTES (16UL << 20)
#define DUMP_LIMIT_PLATFORMS 256
#define DUMP_LIMIT_DEVICES 1024

/* `path` may be "-". `*saved` becomes the file's document if it is a whole one of hwassay's, which
 * may hold no OpenCL claims at all, and otherwise NULL. Returns 0, -EBADMSG, -EFBIG or -EINVAL. */
int dump_load(const char *path, struct inventory *inventory, struct document **saved,
	      struct error *err);

/* Adds a note for each cause of values that the dump shows only in part. */
void dump_report_losses(const struct inventory *inventory, struct document *document);

/* The rest is private to this folder. */

/* Each returns false if the dump has too many platforms or devices. */
bool dump_read_json(const char *text, size_t size_bytes, struct inventory *inventory);
bool dump_read_lines(const char *text, struct inventory *inventory);

/* NULL past the limit. */
struct claimant *dump_add_platform(struct inventory *inventory, unsigned number);
struct claimant *dump_add_device(struct inventory *inventory, struct claimant *platform,
				 unsigned number);
