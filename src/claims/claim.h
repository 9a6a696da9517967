/* One answer to one query, from a driver or from a dump. */
#pragma once

#include "claims/property.h"

/* As cl_version packs them. */
#define CLAIM_VERSION(major, minor) ((uint64_t)(major) << 22 | (uint64_t)(minor) << 12)
#define CLAIM_MAJOR(version) ((unsigned)((version) >> 22))
#define CLAIM_MINOR(version) ((unsigned)((version) >> 12 & 0x3ff))
#define CLAIM_PATCH(version) ((unsigned)((version)&0xfff))

/* The rest of a longer list is unknown. The longest real ones have about 150 entries. */
#define CLAIM_LIMIT_ITEMS 4096

/* What a dump leaves out is unknown, which is neither. The order makes `and` a minimum. */
enum truth { TRUTH_NO, TRUTH_UNKNOWN, TRUTH_YES };

static inline enum truth truth_of(bool holds)
{
	return holds ? TRUTH_YES : TRUTH_NO;
}

enum claim_state { CLAIM_ABSENT, CLAIM_ANSWERED, CLAIM_REFUSED };

struct claim_item {
	char *name;
	char *key; /* what rules call it: the name, or "1.2" or "SPIR-V_1.0" in those lists */
	uint64_t number;
};

struct claim {
	enum claim_state state;
	int status; /* with which the driver refused */
	char *text; /* of PROPERTY_SHAPE_TEXT and PROPERTY_WORDS */
	uint64_t number;
	uint64_t unknown_flags; /* that the dump doesn't show */
	struct claim_item *items;
	size_t item_count;
	bool is_partial; /* the list or the text may go on */
};

/* Leaves it absent. */
void claim_release(struct claim *claim);

/* Each makes the claim answered. `name` is NULL in a list of numbers or constants. */
void claim_set_text(struct claim *claim, const struct property *property, const char *text);
void claim_add_item(struct claim *claim, const struct property *property, const char *name,
		    uint64_t number);

/* Extends the text and the entries of PROPERTY_WORDS. */
void claim_continue_words(struct claim *claim, const struct property *property, const char *text);

/* Takes the last of them off again. */
void claim_drop_last_word(struct claim *claim);

/* Whether a list has an entry whose key fits the shell pattern. */
enum truth claim_lists(const struct claim *claim, const char *pattern);

/* Reads major.minor from the start of `text`. Returns what follows it, or NULL. */
const char *claim_scan_version(const char *text, uint64_t *version);

/* A number, or the major and minor of a version in either form. False if there is none. */
bool claim_comparable(const struct claim *claim, const struct property *property, uint64_t *value);
