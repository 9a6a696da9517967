#include "usage/banks/kernels/argument.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/expression.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "usage/banks/numbers.h"
#include "usage/banks/types.h"

/* A made-up buffer is only addresses until it is touched. */
#define MADE_UP_BYTES (64ULL << 30)
#define LIMIT_FILE_BYTES (1ULL << 30)

/* Small enough to index a table, and so a histogram's bins. */
enum { DEFAULT_INTEGER_LIMIT = 256 };

static int append(int fd, const void *bytes, size_t size_bytes,
		  struct bank_launch_argument *argument, struct error *err)
{
	int rc;

	argument->offset_bytes = lseek(fd, 0, SEEK_CUR);
	argument->size_bytes = size_bytes;
	rc = file_write_fd(fd, bytes, size_bytes);
	return rc < 0 ? error_set(err, -rc, "cannot keep the value: %s", strerror(-rc)) : 0;
}

static int append_file(int fd, const char *path, struct bank_launch_argument *argument,
		       struct error *err)
{
	size_t size_bytes = 0;
	char *bytes = NULL;
	int rc = file_read_input(path, LIMIT_FILE_BYTES, &bytes, &size_bytes, err);

	if (rc == 0 && !size_bytes)
		rc = error_set(err, EINVAL, "%s is empty", path);
	if (rc == 0)
		rc = append(fd, bytes, size_bytes, argument, err);
	free(bytes);
	return rc;
}

static int parse_integer(const char *text, __int128 *value, struct error *err)
{
	struct expression *expression = NULL;
	int64_t result = 0;
	uint64_t plain;
	int rc;

	if (text_parse_u64(text, &plain) == 0) {
		*value = plain;
		return 0;
	}
	rc = expression_parse(text, EXPRESSION_INTEGER, &expression, err);
	if (rc == 0 && expression_name_count(expression))
		rc = error_set(err, EINVAL, "'%.60s' is not a whole number", text);
	if (rc == 0)
		rc = expression_integer(expression, NULL, &result, err);
	expression_free(expression);
	*value = result;
	return rc;
}

static int parse_field(const struct bank_field *field, char *text, char *bytes, struct error *err)
{
	__int128 span = (__int128)1 << 8 * field->bytes;
	__int128 integer;
	double real;
	int rc;

	text = text_trim(text);
	if (field->is_real) {
		if (text_ends_with(text, "f") && strchr(text, '.'))
			text[strlen(text) - 1] = '\0';
		if (text_parse_real(text, &real) < 0)
			return error_set(err, EINVAL, "'%.60s' is not a number", text);
		bank_store_real(bytes + field->offset_bytes, field->bytes, real);
		return 0;
	}
	rc = parse_integer(text, &integer, err);
	if (rc == 0 && (integer < -span / 2 || integer >= span))
		return error_set(err, ERANGE, "%.60s does not fit in %u bits", text,
				 8 * field->bytes);
	if (rc == 0)
		bank_store_integer(bytes + field->offset_bytes, field->bytes, integer);
	return rc;
}

/* A number for each component or member, or one for all. */
static int parse_value(const struct bank_parameter *parameter, const char *text, int fd,
		       struct bank_launch_argument *argument, struct error *err)
{
	char *bytes = memory_alloc(parameter->size_bytes + 1, 1);
	size_t count = 1;
	int rc = 0;

	for (const char *comma = text; (comma = strchr(comma, ',')); comma++)
		count++;
	if (count != 1 && count != parameter->field_count)
		rc = error_set(err, EINVAL, "%s holds %zu number%s, not %zu", parameter->type,
			       parameter->field_count, parameter->field_count == 1 ? "" : "s",
			       count);
	for (size_t i = 0; i < parameter->field_count && rc == 0; i++) {
		size_t length = strcspn(text, ",");
		char *field = text_format("%.*s", (int)length, text);

		rc = parse_field(&parameter->fields[i], field, bytes, err);
		text += text[length] ? length + 1 : 0;
		free(field);
	}
	if (rc == 0)
		rc = append(fd, bytes, parameter->size_bytes, argument, err);
	free(bytes);
	return rc;
}

static int parse_local_size(const char *text, struct bank_launch_argument *argument,
			    struct error *err)
{
	__int128 product;

	argument->kind = ARGUMENT_SIZE;
	if (parse_integer(text, &product, err) == 0)
		argument->size_bytes = product > 0 ? product : 0;
	else if (unit_parse_size(text, &argument->size_bytes, err) < 0)
		return -EINVAL;
	return argument->size_bytes ?
		       0 :
		       error_set(err, EINVAL,
				 "a __local pointer takes a size above 0, as in 256*4 or 1KiB");
}

/* Those of a struct are taken for ints. */
static void describe_elements(const char *type, struct bank_launch_argument *argument)
{
	char *scalar = text_format("%.*s", (int)strspn(type, "abcdefghijklmnopqrstuvwxyz"), type);

	argument->element_is_real = text_equal(scalar, "half") || text_equal(scalar, "float") ||
				    text_equal(scalar, "double");
	argument->element_bytes = bank_type_bytes(scalar, BANK_OPENCL) ?: sizeof(int32_t);
	argument->random_limit = argument->element_is_real ? 1 : DEFAULT_INTEGER_LIMIT;
	free(scalar);
}

static int parse_buffer(const struct bank_parameter *parameter, const char *text,
			struct bank_launch_argument *argument, struct error *err)
{
	static const char limited[] = "random:";

	describe_elements(parameter->type, argument);
	argument->size_bytes = MADE_UP_BYTES;
	argument->kind = ARGUMENT_RANDOM;
	if (strcasecmp(text, "zero") == 0)
		argument->kind = ARGUMENT_ZERO;
	else if (strcasecmp(text, "iota") == 0)
		argument->kind = ARGUMENT_IOTA;
	else if (strcasecmp(text, "random") != 0 &&
		 (strncasecmp(text, limited, strlen(limited)) != 0 ||
		  text_parse_u64(text + strlen(limited), &argument->random_limit) < 0 ||
		  !argument->random_limit))
		return error_set(
			err, EINVAL,
			"a buffer takes random, random:LIMIT, zero, iota or @FILE, not '%.60s'",
			text);
	return 0;
}

int bank_argument_parse(const struct bank_parameter *parameter, const char *text, int fd,
			struct bank_launch_argument *argument, struct error *err)
{
	char *copy = text_copy(text ? text : "random");
	int rc = 0;

	text = text_trim(copy);
	argument->kind = parameter->kind == BANK_PARAMETER_VALUE ? ARGUMENT_VALUE : ARGUMENT_BUFFER;
	if (parameter->kind == BANK_PARAMETER_LOCAL)
		rc = parse_local_size(text, argument, err);
	else if (*text == '@')
		rc = append_file(fd, text + 1, argument, err);
	else if (parameter->kind == BANK_PARAMETER_VALUE)
		rc = parse_value(parameter, text, fd, argument, err);
	else
		rc = parse_buffer(parameter, text, argument, err);
	if (rc == 0 && parameter->kind == BANK_PARAMETER_VALUE &&
	    argument->size_bytes != parameter->size_bytes)
		rc = error_set(err, EINVAL, "%s has %lu bytes, and %s takes %u", text + 1,
			       argument->size_bytes, parameter->type, parameter->size_bytes);
	free(copy);
	return rc;
}
