/* What the parts of `hwassay as clinfo` share. */
#pragma once

#include "claims/inventory.h"

enum clinfo_mode { CLINFO_HUMAN, CLINFO_RAW, CLINFO_JSON };

/* How far -a and -A widen the listing. */
enum clinfo_reach { CLINFO_DEFINED, CLINFO_ANSWERED, CLINFO_EVERY };

struct clinfo_request {
	enum clinfo_mode mode;
	enum clinfo_reach reach;
	bool lists_only;
	char **properties; /* from --prop: parts of names, in capitals */
	size_t property_count;
	struct device_choice *devices; /* from -d */
	size_t device_count;
};

bool clinfo_selects(const struct clinfo_request *request, const struct claimant *claimant);
bool clinfo_shows(const struct clinfo_request *request, const struct claimant *claimant,
		  const struct property *property);

/* The text in angle brackets that stands for a value which is missing. New; NULL if there is one.
 */
char *clinfo_failure(const struct claimant *claimant, const struct property *property);

/* A label, padded to the column of the values, and a value. */
void clinfo_print_line(const char *prefix, const char *label, const char *value);

void clinfo_print_lines(const struct clinfo_request *request, const struct inventory *inventory);
void clinfo_print_human(const struct clinfo_request *request, const struct claimant *claimant);
void clinfo_print_json(const struct clinfo_request *request, const struct inventory *inventory);
