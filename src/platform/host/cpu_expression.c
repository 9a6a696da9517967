#include "platform/host/cpu_expression.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define DOMAIN_KINDS "NSDCM"
#define MAX_FIELDS 6

struct parser {
	const struct topology *topology;
	enum cpu_numbering numbering;
	struct cpu_domain *domains;
	size_t domain_count;
	struct cpu_list *result;
	struct cpu_surprises *surprises;
	bool is_plain; /* the term is a list of numbers */
	struct error *err;
};

static unsigned domain_key(const struct topology_cpu *cpu, char kind)
{
	switch (kind) {
	case 'S':
		return cpu->socket;
	case 'D':
		return cpu->die;
	case 'C':
		return cpu->last_cache;
	case 'M':
		return cpu->node;
	default:
		return 0;
	}
}

/* Collects the CPUs with the lowest key that is at least `*key`, and moves `*key` past it. */
static struct cpu_list next_domain(const struct topology *topology, char kind, unsigned *key)
{
	struct cpu_list cpus = { 0 };
	unsigned lowest = UINT_MAX;

	for (size_t i = 0; i < topology->cpu_count; i++) {
		unsigned own = domain_key(&topology->cpus[i], kind);

		if (own >= *key && own < lowest)
			lowest = own;
	}
	for (size_t i = 0; i < topology->cpu_count; i++)
		if (domain_key(&topology->cpus[i], kind) == lowest)
			*ARRAY_APPEND(cpus.ids, cpus.count) = topology->cpus[i].id;
	*key = lowest + 1;
	return cpus;
}

size_t cpu_domains_list(const struct topology *topology, struct cpu_domain **domains)
{
	size_t count = 0;

	*domains = NULL;
	for (const char *kind = DOMAIN_KINDS; *kind; kind++) {
		struct cpu_list cpus;
		unsigned key = 0;

		for (unsigned n = 0; (cpus = next_domain(topology, *kind, &key)).count; n++) {
			struct cpu_domain *domain = ARRAY_APPEND(*domains, count);

			domain->cpus = cpus;
			if (*kind == 'N')
				domain->name[0] = 'N';
			else
				snprintf(domain->name, sizeof(domain->name), "%c%u", *kind, n);
		}
	}
	return count;
}

void cpu_domains_free(struct cpu_domain *domains, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(domains[i].cpus.ids);
	free(domains);
}

static struct cpu_list cores_first(const struct topology *topology, const struct cpu_list *cpus)
{
	struct cpu_list sorted = { memory_alloc(cpus->count, sizeof(*cpus->ids)), 0 };

	for (unsigned sibling = 0; sorted.count < cpus->count; sibling++)
		for (size_t i = 0; i < cpus->count; i++)
			if (topology_cpu(topology, cpus->ids[i])->sibling == sibling)
				sorted.ids[sorted.count++] = cpus->ids[i];
	return sorted;
}

static int emit(struct parser *parser, unsigned id)
{
	if (parser->result->count == CPU_EXPRESSION_LIMIT)
		return error_set(parser->err, EINVAL, "more than %d CPUs", CPU_EXPRESSION_LIMIT);
	*ARRAY_APPEND(parser->result->ids, parser->result->count) = id;
	return 0;
}

static int emit_place(struct parser *parser, const struct cpu_list *cpus, size_t place)
{
	parser->surprises->wraps |= place >= cpus->count;
	return emit(parser, cpus->ids[place % cpus->count]);
}

static int parse_number(struct parser *parser, const char *text, unsigned least, unsigned *number)
{
	size_t digits = strspn(text, "0123456789");

	if (digits == 0 || digits > 6 || text[digits])
		return error_set(parser->err, EINVAL, "expected a number, not '%s'", text);
	*number = (unsigned)strtoul(text, NULL, 10);
	if (*number < least)
		return error_set(parser->err, EINVAL, "a count must be at least %u", least);
	return 0;
}

static int find_domain(struct parser *parser, const char *name, const struct cpu_list **cpus)
{
	char *names = NULL;

	for (size_t i = 0; i < parser->domain_count; i++) {
		if (text_equal(parser->domains[i].name, name)) {
			*cpus = &parser->domains[i].cpus;
			return 0;
		}
	}
	for (size_t i = 0; i < parser->domain_count; i++)
		text_append(&names, " %s", parser->domains[i].name);
	error_format(parser->err, "no domain '%s' here; there are%s", name, names);
	free(names);
	return -EINVAL;
}

/* `number` is a place in `places`, or a CPU's own number when that is NULL. */
static int emit_numbered(struct parser *parser, const struct cpu_list *places, unsigned number)
{
	char *allowed;

	if (places && number >= places->count && parser->numbering == CPU_NUMBERS_ARE_IDS)
		return error_set(parser->err, EINVAL, "the domain has places 0 to %zu, not %u",
				 places->count - 1, number);
	if (places) {
		parser->surprises->has_places |=
			parser->is_plain && places->ids[number % places->count] != number;
		return emit_place(parser, places, number);
	}
	if (topology_cpu(parser->topology, number))
		return emit(parser, number);
	allowed = cpu_list_format(&parser->domains[0].cpus);
	error_format(parser->err, "CPU %u is not available; this process may use %s", number,
		     allowed);
	free(allowed);
	return -EINVAL;
}

static int emit_ranges(struct parser *parser, const struct cpu_list *places, char *text)
{
	for (char *range; (range = strsep(&text, ","));) {
		const char *start = strsep(&range, "-");
		unsigned first, last;

		if (parse_number(parser, start, 0, &first) < 0 ||
		    parse_number(parser, range ? range : start, 0, &last) < 0)
			return -EINVAL;
		for (unsigned number = first;; number += first < last ? 1 : -1U) {
			if (emit_numbered(parser, places, number) < 0)
				return -EINVAL;
			if (number == last)
				break;
		}
	}
	return 0;
}

/* All of the domain when `ranges` is NULL. */
static int emit_places(struct parser *parser, const char *domain, char *ranges)
{
	const struct cpu_list *cpus;
	struct cpu_list places;
	int rc = find_domain(parser, domain, &cpus);

	if (rc < 0)
		return rc;
	places = cores_first(parser->topology, cpus);
	if (ranges)
		rc = emit_ranges(parser, &places, ranges);
	for (size_t i = 0; !ranges && rc == 0 && i < places.count; i++)
		rc = emit_place(parser, parser->numbering == CPU_NUMBERS_AS_LIKWID ? cpus : &places,
				i);
	free(places.ids);
	return rc;
}

static int emit_strided(struct parser *parser, char **fields, size_t field_count)
{
	enum { COUNT, CHUNK, STRIDE, OFFSET };
	unsigned values[] = { [CHUNK] = 1, [STRIDE] = 1, [OFFSET] = 0 };
	const struct cpu_list *cpus;
	int rc;

	if (!field_count || field_count == 3 || field_count > 5)
		return error_set(parser->err, EINVAL, "expected E:DOMAIN:COUNT[:CHUNK:STRIDE]");
	rc = find_domain(parser, fields[0], &cpus);
	for (size_t i = 1; rc == 0 && i < field_count; i++)
		rc = parse_number(parser, fields[i], i - 1 != OFFSET, &values[i - 1]);
	if (rc < 0)
		return rc;
	if (field_count == 1)
		values[COUNT] = (unsigned)cpus->count;
	/* As in LIKWID's cpustring.c: a chunk ends with the domain, and the next starts afresh. */
	for (size_t made = 0, chunk = values[OFFSET]; rc == 0 && made < values[COUNT];) {
		size_t place = chunk;

		do
			rc = emit_place(parser, cpus, place++);
		while (++made < values[COUNT] && rc == 0 && place < chunk + values[CHUNK] &&
		       place < cpus->count);
		chunk += values[STRIDE];
		if (chunk >= cpus->count && made < values[COUNT]) {
			chunk = values[OFFSET];
			parser->surprises->wraps = true;
		}
	}
	return rc;
}

/* Deals the threads out to the domains of a kind. `scatter` numbers them as dealt; the balanced
 * policies number each domain's share together. */
static int emit_spread(struct parser *parser, const char *kind, const char *policy,
		       const char *count_text)
{
	struct cpu_list *pools = NULL;
	size_t pool_count = 0, *shares;
	unsigned count = (unsigned)parser->topology->cpu_count;
	bool scatter = text_equal(policy, "SCATTER");
	int rc = count_text ? parse_number(parser, count_text, 1, &count) : 0;

	if (rc == 0 && (strlen(kind) != 1 || !strchr(DOMAIN_KINDS, *kind)))
		rc = error_set(parser->err, EINVAL, "expected N, S, D, C or M, not '%s'", kind);
	if (rc < 0)
		return rc;
	for (size_t i = 0; i < parser->domain_count; i++) {
		const struct cpu_list *cpus = &parser->domains[i].cpus;
		struct cpu_list *pool;

		if (parser->domains[i].name[0] != *kind)
			continue;
		pool = ARRAY_APPEND(pools, pool_count);
		*pool = cores_first(parser->topology, cpus);
		if (text_equal(policy, "BALANCED"))
			memcpy(pool->ids, cpus->ids, cpus->count * sizeof(*cpus->ids));
	}

	shares = memory_alloc(pool_count, sizeof(*shares));
	for (size_t turn = 0, dealt = 0; pool_count && rc == 0 && dealt < count; turn++) {
		size_t i = turn % pool_count;

		if (shares[i] >= pools[i].count && dealt < parser->topology->cpu_count)
			continue;
		if (scatter)
			rc = emit_place(parser, &pools[i], shares[i]);
		shares[i]++;
		dealt++;
	}
	for (size_t i = 0; i < pool_count; i++) {
		assert(pools[i].count);
		for (size_t place = 0; !scatter && rc == 0 && place < shares[i]; place++)
			rc = emit_place(parser, &pools[i], place);
		free(pools[i].ids);
	}
	free(shares);
	free(pools);
	return rc;
}

static bool is_policy(const char *word)
{
	return text_equal(word, "SCATTER") || text_equal(word, "BALANCED") ||
	       text_equal(word, "CBALANCED");
}

static int emit_term(struct parser *parser, char *term)
{
	const struct topology *topology = parser->topology;
	char *fields[MAX_FIELDS] = { 0 };
	size_t count = 0;

	while (term && count < MAX_FIELDS)
		fields[count++] = strsep(&term, ":");
	if (term || count == 0)
		return error_set(parser->err, EINVAL, "too many colons");

	parser->is_plain = count == 1 && !isalpha((unsigned char)*fields[0]);
	if (parser->is_plain) {
		if (parser->numbering == CPU_NUMBERS_AS_LIKWID &&
		    topology->cpu_count < topology->machine_cpu_count)
			return emit_places(parser, "N", fields[0]);
		return emit_ranges(parser, NULL, fields[0]);
	}
	if (text_equal(fields[0], "E"))
		return emit_strided(parser, fields + 1, count - 1);
	if (text_equal(fields[0], "L") && count == 3)
		return emit_places(parser, fields[1], fields[2]);
	if (text_equal(fields[0], "L"))
		return error_set(parser->err, EINVAL, "expected L:DOMAIN:LIST, as in L:N:0-1");
	if (count <= 3 && is_policy(fields[1]))
		return emit_spread(parser, fields[0], fields[1], fields[2]);
	if (count <= 2)
		return emit_places(parser, fields[0], fields[1]);
	return error_set(parser->err, EINVAL, "expected a form like 0-3, S0:0-3 or E:N:4:1:2");
}

/* Upper case, without blanks; but blanks between two numbers separate them, as a comma does. */
static char *normalise(const char *text)
{
	char *clean = memory_alloc(strlen(text) + 1, 1), *end = clean;
	bool after_blank = false;

	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if (!isspace(*c)) {
			if (after_blank && end > clean && isdigit((unsigned char)end[-1]) &&
			    isdigit(*c))
				*end++ = ',';
			*end++ = (char)(*c < 128 ? toupper(*c) : *c);
		}
		after_blank = isspace(*c);
	}
	return clean;
}

int cpu_expression_parse_noting(const struct topology *topology, const char *text,
				enum cpu_numbering numbering, struct cpu_list *cpus,
				struct cpu_surprises *surprises, struct error *err)
{
	struct parser parser = { .topology = topology,
				 .numbering = numbering,
				 .result = cpus,
				 .surprises = surprises,
				 .err = err };
	char *clean = normalise(text);
	int rc = 0;

	*cpus = (struct cpu_list){ 0 };
	*surprises = (struct cpu_surprises){ 0 };
	parser.domain_count = cpu_domains_list(topology, &parser.domains);
	for (char *rest = clean, *term; rc == 0 && (term = strsep(&rest, "@"));)
		rc = emit_term(&parser, term);
	if (rc < 0) {
		error_prefix(err, "CPU list '%.100s'", text);
		free(cpus->ids);
		*cpus = (struct cpu_list){ 0 };
	}
	cpu_domains_free(parser.domains, parser.domain_count);
	free(clean);
	return rc;
}

int cpu_expression_parse(const struct topology *topology, const char *text,
			 enum cpu_numbering numbering, struct cpu_list *cpus, struct error *err)
{
	struct cpu_surprises ignored;

	return cpu_expression_parse_noting(topology, text, numbering, cpus, &ignored, err);
}

char *cpu_surprises_describe(const struct cpu_surprises *surprises, const char *text,
			     const struct cpu_list *cpus)
{
	char *listed;
	char *message;

	if (!surprises->has_places && !surprises->wraps)
		return NULL;
	listed = cpu_list_format(cpus);
	message = text_format("CPU list '%.100s' gives CPU%s %.200s: ", text,
			      cpus->count == 1 ? "" : "s", listed);
	if (surprises->has_places)
		text_append(&message,
			    "in a restricted cpuset LIKWID takes numbers as places in it, "
			    "unless LIKWID_IGNORE_CPUSET is set%s",
			    surprises->wraps ? "; and " : "");
	if (surprises->wraps)
		text_append(&message, "it runs past the CPUs that are allowed, and starts again");
	free(listed);
	return message;
}
