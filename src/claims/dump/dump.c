/* From a file to an inventory: finds the dump's format, or says why there is none. */
#include "claims/dump/dump.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "claims/dump/loss.h"
#include "claims/dump/paste.h"
#include "result/json.h"
#include "result/json_limits.h"

/* What a paste may have picked up, and what stood there before, which is never longer. */
static const struct leftover {
	const char *found;
	const char *meant;
} leftovers[] = {
	{ "\xef\xbb\xbf", "" }, /* a byte order mark, from Windows */
	{ "\xc2\xa0", " " },	/* a no-break space, from a web page */
	{ "&nbsp;", " " },	/* from the source of one */
	{ "<br>\n", "\n" },	 { "<br>\r", "\r" },
	{ "\\\\", "\\\\" }, /* JSON's backslash, which does not escape an underscore after it */
	{ "\\_", "_" },	    /* from Markdown */
	{ LOSS_MARK_WIDTH, "" }, { LOSS_MARK_WRAPPED, "" },
};

struct claimant *dump_add_platform(struct inventory *inventory, unsigned number)
{
	if (inventory->platform_count >= DUMP_LIMIT_PLATFORMS)
		return NULL;
	return inventory_add_platform(inventory, number);
}

struct claimant *dump_add_device(struct inventory *inventory, struct claimant *platform,
				 unsigned number)
{
	if (inventory->device_count >= DUMP_LIMIT_DEVICES)
		return NULL;
	return inventory_add_device(inventory, platform, number);
}

static const struct leftover *leftover_at(const char *text)
{
	for (size_t i = 0; i < ARRAY_LENGTH(leftovers); i++)
		if (*text == *leftovers[i].found && text_starts_with(text, leftovers[i].found))
			return &leftovers[i];
	return NULL;
}

/* grep puts colour codes around what it found. */
static void drop_leftovers(char *text)
{
	char *kept = text;

	for (const char *at = text; *at;) {
		const struct leftover *leftover = leftover_at(at);
		size_t code =
			at[0] == '\033' && at[1] == '[' ? 2 + strspn(at + 2, "0123456789;") : 0;

		if (code && isalpha((unsigned char)at[code])) {
			at += code + 1;
		} else if (leftover) {
			at += strlen(leftover->found);
			kept = mempcpy(kept, leftover->meant, strlen(leftover->meant));
		} else {
			*kept++ = *at++;
		}
	}
	*kept = '\0';
}

/* Of replies within replies, whose depth differs from line to line. */
static void blank_quotation_marks(char *text)
{
	while (*text) {
		size_t margin = strspn(text, " \t>");

		memset(text, ' ', margin);
		text += strcspn(text, "\r\n");
		text += strspn(text, "\r\n");
	}
}

static bool has_claims(const struct inventory *inventory)
{
	const struct claimant *claimant;

	INVENTORY_FOREACH (claimant, inventory)
		for (size_t i = 0; i < property_count(); i++)
			if (claimant->claims[i].state != CLAIM_ABSENT)
				return true;
	return false;
}

/* A saved result by itself, or amid a prompt, a code fence or prose. NULL if there is no whole one.
 */
static struct document *find_result(const char *text)
{
	const char *schema = strstr(text, "\"schema\"");
	const char *start = schema ? memrchr(text, '{', schema - text) : NULL;
	struct document *result = NULL;
	struct error not_a_result;
	json_error_t stop;

	if (!start || document_parse(text, strlen(text), &result, &not_a_result) == 0)
		return result;
	if (json_limits_check(start, strlen(start), &not_a_result) < 0)
		return NULL;
	json_decref(json_loads(start, JSON_DISABLE_EOF_CHECK, &stop));
	return document_parse(start, stop.position, &result, &not_a_result) == 0 ? result : NULL;
}

/* "Platform #0: NAME", "`-- Device #0: NAME", or with --raw or --json "0.0: NAME". */
static bool is_short_list(const char *text)
{
	const char *device = strstr(text, "0.0: ");

	return strstr(text, "Platform #0:") || strstr(text, "Device #0:") ||
	       (device && (device == text || strchr("\n{ ", device[-1])));
}

/* Either reader finds nothing in the other's format. */
static int read_dump(const char *path, const char *text, struct inventory *inventory,
		     bool is_saved_result, struct error *err)
{
	bool fits = dump_read_json(text, strlen(text), inventory);

	if (fits && !is_saved_result && !has_claims(inventory)) {
		inventory_release(inventory);
		fits = dump_read_lines(text, inventory);
	}
	if (!fits)
		return error_set(err, EFBIG, "'%s' has more than %d platforms or %d devices", path,
				 DUMP_LIMIT_PLATFORMS, DUMP_LIMIT_DEVICES);
	if (is_saved_result)
		inventory->dump_format = DUMP_FORMAT_RESULT;
	if (is_saved_result || has_claims(inventory))
		return 0;
	if (is_short_list(text))
		return error_set(err, EBADMSG,
				 "'%s' is the list of clinfo -l, which is too short: it has only "
				 "names; give the output of clinfo without -l",
				 path);
	if (inventory->dump_format)
		return error_set(err, EBADMSG, "'%s' is %s, but lists no platform or device", path,
				 inventory->dump_format);
	return error_set(err, EBADMSG,
			 "'%s' is not a dump of OpenCL claims; give the output of clinfo, "
			 "clinfo --raw, clinfo --json or hwassay info --format json",
			 path);
}

int dump_load(const char *path, struct inventory *inventory, struct document **saved,
	      struct error *err)
{
	size_t size_bytes;
	char *text;
	int rc = file_read_input(path, DUMP_LIMIT_BYTES, &text, &size_bytes, err);

	*inventory = (struct inventory){ 0 };
	*saved = NULL;
	if (rc < 0)
		return rc;
	if (strlen(text) != size_bytes) {
		rc = error_set(err, EBADMSG,
			       "'%s' holds NUL bytes, so is not UTF-8 text; if PowerShell saved "
			       "it, convert it with "
			       "iconv -f UTF-16 -t UTF-8",
			       path);
	} else {
		drop_leftovers(text);
		*saved = find_result(text);
		if (!*saved) {
			char *pasted = text;

			text = paste_restore(pasted);
			free(pasted);
			blank_quotation_marks(text);
			*saved = find_result(text);
		}
		rc = read_dump(path, text, inventory, *saved, err);
	}
	if (rc < 0) {
		inventory_release(inventory);
		document_free(*saved);
		*saved = NULL;
	}
	free(text);
	return rc;
}
