/* Counts the values of a JSON text by its punctuation. */
#include "result/json_limits.h"

#include <errno.h>
#include <stdbool.h>

#include "base/units.h"

/* A result is rows of named cells. Only its command line and summary are lists of bare values. */
#define SPARE_VALUES 250000
#define FEWEST_CELLS_IN_ROW 3

struct census {
	size_t values; /* an empty object or array counts twice */
	size_t names;
	size_t containers;
	size_t names_in_a_row; /* with no object or array between them */
};

static struct census take_census(const char *text, size_t size_bytes)
{
	struct census census = { 0 };
	bool in_string = false;

	for (size_t i = 0; i < size_bytes && census.values <= JSON_LIMIT_VALUES &&
			   census.names_in_a_row <= SPARE_VALUES;
	     i++) {
		char c = text[i];
		bool opens = c == '{' || c == '[';

		if (in_string) {
			in_string = c != '"';
			i += c == '\\';
		} else {
			in_string = c == '"';
			census.values += opens || c == ',';
			census.names += c == ':';
			census.containers += opens;
			census.names_in_a_row = opens ? 0 : census.names_in_a_row + (c == ':');
		}
	}
	return census;
}

int json_limits_check(const char *text, size_t size_bytes, struct error *err)
{
	struct census census = take_census(text, size_bytes > JSON_HARMLESS_BYTES ? size_bytes : 0);

	if (census.values > JSON_LIMIT_VALUES)
		return error_set(err, EBADMSG, "it has more than the limit of %s values",
				 unit_format_exact(JSON_LIMIT_VALUES).text);
	if (census.containers > JSON_LIMIT_CONTAINERS)
		return error_set(err, EBADMSG,
				 "it has more than the limit of %s objects and arrays",
				 unit_format_exact(JSON_LIMIT_CONTAINERS).text);
	if (census.names_in_a_row > SPARE_VALUES ||
	    census.values > SPARE_VALUES + census.names + census.names / FEWEST_CELLS_IN_ROW ||
	    census.containers > SPARE_VALUES + census.names / FEWEST_CELLS_IN_ROW)
		return error_set(
			err, EBADMSG,
			"it has more than the limit of %s values outside rows of named cells",
			unit_format_exact(SPARE_VALUES).text);
	return 0;
}
