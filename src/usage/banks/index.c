#include "usage/banks/index.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "usage/banks/declaration.h"
#include "usage/banks/macros.h"

enum { DEFAULT_BYTES = 4, LIMIT_EXPRESSIONS = 64, LIMIT_EVALUATIONS = 1 << 21 };

struct reference {
	unsigned array;
	unsigned subscript_count;
	struct bank_term subscripts[BANK_LIMIT_DIMENSIONS];
};

struct indexer {
	const struct bank_index_request *request;
	struct bank_trace *trace;
	struct bank_scope scope;
	struct bank_term when;
	struct reference references[LIMIT_EXPRESSIONS];
	uint64_t group[3];
	unsigned wave;
};

static bool has_cuda_word(const struct bank_words *words)
{
	static const char *const cuda_words[] = { "threadIdx", "blockIdx", "blockDim",	"gridDim",
						  "hipThread", "hipBlock", "__shared__" };

	for (size_t i = 0; i < words->count; i++)
		for (size_t j = 0; j < ARRAY_LENGTH(cuda_words); j++)
			if (strstr(words->items[i], cuda_words[j]))
				return true;
	return false;
}

static enum bank_language language_of(const struct bank_index_request *request)
{
	bool is_cuda = has_cuda_word(&request->expressions) || has_cuda_word(&request->arrays) ||
		       has_cuda_word(&request->definitions);

	return is_cuda ? BANK_CUDA : BANK_OPENCL;
}

static int open_scope(const struct bank_index_request *request, struct bank_scope *scope,
		      struct error *err)
{
	return bank_scope_open(scope, request->definitions.items, request->definitions.count,
			       language_of(request), err);
}

unsigned bank_index_type_bytes(const struct bank_index_request *request, const char *type)
{
	struct bank_scope scope;
	struct error reported_later;
	unsigned bytes;

	open_scope(request, &scope, &reported_later);
	bytes = bank_macros_type_bytes(&scope, type);
	bank_scope_release(&scope);
	return bytes;
}

static unsigned find_array(const struct bank_trace *trace, const char *name, size_t length)
{
	unsigned number = 0;

	while (number < trace->array_count &&
	       (strncmp(trace->arrays[number].name, name, length) != 0 ||
		trace->arrays[number].name[length]))
		number++;
	return number;
}

static int choose_array(struct indexer *indexer, const char *name, size_t length, unsigned *number,
			struct error *err)
{
	const struct bank_index_request *request = indexer->request;
	struct bank_trace *trace = indexer->trace;

	*number = length ? find_array(trace, name, length) : 0;
	if (*number < trace->array_count)
		return 0;
	if (request->arrays.count)
		return error_set(err, EINVAL, "no --array declares '%.*s'", (int)MIN(length, 40),
				 name);
	*ARRAY_APPEND(trace->arrays, trace->array_count) = (struct bank_array){
		.name = length ? text_format("%.*s", (int)length, name) : text_copy("buf"),
		.element_bytes = request->bytes ? request->bytes : DEFAULT_BYTES,
	};
	return 0;
}

static const char *skip_op(const char *text, enum bank_op *op)
{
	text += strspn(text, " \t");
	for (enum bank_op named = BANK_LOAD; named <= BANK_ATOMIC; named++) {
		size_t length = strlen(bank_op_name(named));

		if (strncasecmp(text, bank_op_name(named), length) == 0 &&
		    isspace((unsigned char)text[length])) {
			*op = named;
			return text + length + strspn(text + length, " \t");
		}
	}
	return text;
}

static int parse_subscripts(struct indexer *indexer, const char *text, size_t at,
			    struct reference *reference, struct error *err)
{
	const struct bank_array *array = &indexer->trace->arrays[reference->array];
	unsigned given = 0;
	size_t start;
	size_t end;
	int rc;

	while ((rc = bank_next_subscript(text, &at, &start, &end, err)) > 0) {
		if (given++ >= BANK_LIMIT_DIMENSIONS)
			continue;
		rc = bank_term_parse(&indexer->scope, text, start, end,
				     &reference->subscripts[reference->subscript_count++], err);
		if (rc < 0)
			return rc;
	}
	if (rc < 0 || given == MAX(array->dimension_count, 1))
		return rc;
	if (!array->dimension_count)
		return error_set(
			err, EINVAL,
			"'%.60s' needs the array's shape, as in --array 'float %.40s[32][32]'",
			text, array->name);
	return error_set(err, EINVAL,
			 "'%.60s' needs as many subscripts as %.40s has dimensions: %u", text,
			 array->name, array->dimension_count);
}

static int parse_access(struct indexer *indexer, const char *text, struct bank_site *site,
			struct reference *reference, struct error *err)
{
	size_t length = bank_identifier_length(text);
	int rc;

	if (text[length + strspn(text + length, " \t")] != '[')
		length = 0;
	rc = choose_array(indexer, text, length, &reference->array, err);
	if (rc < 0)
		return rc;
	site->bytes =
		indexer->request->bytes ?: indexer->trace->arrays[reference->array].element_bytes;
	if (length)
		return parse_subscripts(indexer, text, length, reference, err);
	return bank_term_parse(&indexer->scope, text, 0, strlen(text),
			       &reference->subscripts[reference->subscript_count++], err);
}

static int parse_reference(struct indexer *indexer, size_t number, struct error *err)
{
	const struct bank_index_request *request = indexer->request;
	struct bank_site *site = ARRAY_APPEND(indexer->trace->sites, indexer->trace->site_count);
	char *plain;
	int rc;

	site->op = request->op;
	site->text = text_copy(skip_op(request->expressions.items[number], &site->op));
	site->line = request->expressions.count > 1 ? number + 1 : 0;
	rc = bank_macros_expand(&indexer->scope, site->text, &plain, err);
	if (rc == 0)
		rc = parse_access(indexer, text_trim(plain), site, &indexer->references[number],
				  err);
	free(plain);
	return rc;
}

static int parse_array(struct indexer *indexer, const char *text, struct error *err)
{
	struct bank_trace *trace = indexer->trace;
	char *plain;
	int rc = bank_macros_expand(&indexer->scope, text, &plain, err);

	if (rc == 0)
		rc = bank_declaration_parse(&indexer->scope, plain, indexer->request->bytes,
					    ARRAY_APPEND(trace->arrays, trace->array_count), err);
	free(plain);
	return rc;
}

static int parse_condition(struct indexer *indexer, const char *text, struct error *err)
{
	char *plain;
	int rc = bank_macros_expand(&indexer->scope, text, &plain, err);

	if (rc == 0)
		rc = bank_term_parse(&indexer->scope, plain, 0, strlen(plain), &indexer->when, err);
	free(plain);
	return rc;
}

static int check_shape(const struct indexer *indexer, struct error *err)
{
	const struct bank_index_request *request = indexer->request;
	uint64_t items = indexer->group[0] * indexer->group[1] * indexer->group[2];
	bool has_rows = indexer->when.has_rows;

	indexer->trace->assumes_first_group = indexer->when.is_placed;
	for (size_t i = 0; i < request->expressions.count; i++) {
		for (unsigned j = 0; j < indexer->references[i].subscript_count; j++) {
			const struct bank_term *subscript = &indexer->references[i].subscripts[j];

			has_rows |= subscript->has_rows;
			indexer->trace->assumes_first_group |= subscript->is_placed;
		}
	}
	if (has_rows && !request->group[0])
		return error_set(err, EINVAL,
				 "ly and lz need the work-group's shape, as in --group 32x8");
	if (items * indexer->scope.steps * request->expressions.count > LIMIT_EVALUATIONS)
		return error_set(err, E2BIG,
				 "work-items times steps times expressions is more than %d",
				 LIMIT_EVALUATIONS);
	return 0;
}

static int parse(struct indexer *indexer, struct error *err)
{
	const struct bank_index_request *request = indexer->request;
	struct bank_trace *trace = indexer->trace;
	int rc = open_scope(request, &indexer->scope, err);

	indexer->scope.trace = trace;
	if (MAX(request->expressions.count, request->arrays.count) > LIMIT_EXPRESSIONS)
		return error_set(err, E2BIG, "more than %d expressions or arrays",
				 LIMIT_EXPRESSIONS);
	for (size_t i = 0; i < request->arrays.count && rc == 0; i++)
		rc = parse_array(indexer, request->arrays.items[i], err);
	for (size_t i = 0; i < request->expressions.count && rc == 0; i++)
		rc = parse_reference(indexer, i, err);
	for (size_t i = 0; i < trace->array_count; i++)
		trace->arrays[i].base_bytes = request->offset_bytes;
	if (rc == 0 && request->when)
		rc = parse_condition(indexer, request->when, err);
	return rc < 0 ? rc : check_shape(indexer, err);
}

static int refuse_index(const struct bank_term *subscript, int64_t index, int64_t last,
			struct error *err)
{
	if (index < 0)
		error_format(err, "the index is negative: %" PRId64, index);
	else
		error_format(err,
			     "the index %" PRId64
			     " is out of range: the last that fits is %" PRId64,
			     index, last);
	expression_locate(subscript->expression, err);
	return -ERANGE;
}

static int evaluate_address(struct indexer *indexer, const struct reference *reference,
			    unsigned bytes, uint32_t *address, struct error *err)
{
	struct bank_array *array = &indexer->trace->arrays[reference->array];
	int64_t room_bytes = array->dimension_count ? array->size_bytes : BANK_LIMIT_ARRAY_BYTES;
	int64_t element = 0;

	if (bytes > room_bytes)
		return error_set(err, ERANGE, "%s is smaller than one access", array->name);
	for (unsigned i = 0; i < reference->subscript_count; i++) {
		int64_t length = reference->subscript_count > 1 ? array->dimensions[i] : room_bytes;
		int64_t last = length - 1;
		int64_t index;
		int rc = bank_term_value(&indexer->scope, &reference->subscripts[i], &index, err);

		if (rc < 0)
			return rc;
		element *= length;
		if (i + 1 == reference->subscript_count)
			last = MIN(last, (room_bytes - bytes) / array->element_bytes - element);
		if (index < 0 || index > last)
			return refuse_index(&reference->subscripts[i], index, last, err);
		element += index;
	}
	*address = element * array->element_bytes;
	array->size_bytes = MAX(array->size_bytes, *address + bytes);
	*address += (reference->array << BANK_OFFSET_BITS) + array->base_bytes;
	return 0;
}

/* Fills this work-item's lane in one pattern for each expression. */
static int evaluate_lane(struct indexer *indexer, unsigned lid, int64_t step,
			 struct bank_pattern *patterns, struct error *err)
{
	unsigned lane = lid % BANK_LANES;
	int64_t active = 1;
	int rc = bank_scope_enter(&indexer->scope, indexer->group, indexer->wave, lid, step, err);

	if (rc == 0 && indexer->when.expression)
		rc = bank_term_value(&indexer->scope, &indexer->when, &active, err);
	for (size_t i = 0; i < indexer->trace->site_count && active && rc == 0; i++) {
		struct bank_access *access = &patterns[i].access;

		patterns[i].site = i;
		patterns[i].length = 1;
		patterns[i].weight = 1;
		access->op = indexer->trace->sites[i].op;
		access->bytes = indexer->trace->sites[i].bytes;
		access->active |= 1ULL << lane;
		rc = evaluate_address(indexer, &indexer->references[i], access->bytes,
				      &access->address[lane], err);
	}
	if (rc < 0)
		bank_scope_blame(&indexer->scope, err);
	return rc;
}

static int evaluate(struct indexer *indexer, struct error *err)
{
	unsigned items = indexer->group[0] * indexer->group[1] * indexer->group[2];
	size_t sites = indexer->trace->site_count;
	int rc = 0;

	for (unsigned first = 0; first < items && rc == 0; first += BANK_LANES) {
		struct bank_pattern *patterns =
			memory_alloc(indexer->scope.steps * sites, sizeof(*patterns));

		for (int64_t step = 0; step < indexer->scope.steps; step++)
			for (unsigned lid = first; lid < MIN(first + BANK_LANES, items) && rc == 0;
			     lid++)
				rc = evaluate_lane(indexer, lid, step, patterns + step * sites,
						   err);
		if (rc == 0)
			bank_trace_record(indexer->trace, patterns, indexer->scope.steps * sites);
		free(patterns);
	}
	if (rc == 0 && !indexer->trace->written.count)
		rc = error_set(err, EDOM, "--when '%.60s' is false for all %u work-items%s",
			       indexer->request->when, items,
			       indexer->request->group[0] ? "" : " of a wave; see --group");
	return rc;
}

int bank_index_trace(const struct bank_index_request *request, unsigned wave,
		     struct bank_trace *trace, struct error *err)
{
	struct indexer indexer = { request, trace, .group = { wave, 1, 1 }, .wave = wave };
	int rc;

	if (request->group[0])
		memcpy(indexer.group, request->group, sizeof(indexer.group));
	rc = parse(&indexer, err);
	if (rc == 0)
		rc = evaluate(&indexer, err);
	for (size_t i = 0; i < LIMIT_EXPRESSIONS; i++)
		for (unsigned j = 0; j < indexer.references[i].subscript_count; j++)
			bank_term_release(&indexer.references[i].subscripts[j]);
	bank_term_release(&indexer.when);
	bank_scope_release(&indexer.scope);
	return rc;
}
