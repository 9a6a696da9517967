/* What `info`, `check`, `peak` and `report` share: where the claims come from, and their summary.
 */
#pragma once

#include "claims/ask/ask.h"
#include "claims/host.h"
#include "claims/rules/rules.h"
#include "platform/host/device_choice.h"

struct claims_source {
	const char *path; /* NULL for this machine */
	struct ask_options ask;
};

struct claims {
	struct inventory inventory;
	struct host_claims host; /* of this machine; empty for a dump */
	struct document *saved;	 /* if the dump is a result of hwassay's */
};

enum claims_flag {
	CLAIMS_WITHOUT_OPENCL = 1 << 0, /* loads no driver */
	CLAIMS_SETTLE_FMA = 1 << 1,	/* see host_load() */
};

/* Reads the dump or asks this machine, and fails if -d names a device that isn't there. Follow with
 * claims_release() in either case. */
int claims_load(const struct claims_source *source, const struct device_choice *choice,
		unsigned flags, struct document *document, struct claims *claims,
		struct error *err);
void claims_release(struct claims *claims);

/* Adds a sentence that counts the findings. */
void claims_summarise(const struct claims *claims, const struct device_choice *choice,
		      const struct rules_tally *tally, struct document *document);

/* For `report`: adds what `info`, `peak` and `check` say of the chosen devices. For `cpu` it loads
 * no driver, and it never builds a kernel. */
int claims_gather(const struct device_choice *choice, struct document *document, struct error *err);
