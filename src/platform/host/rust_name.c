/* The grammar is that of the rustc book, "v0 Symbol Format". The legacy scheme is a nested name of
 * C++'s, with escapes in its parts and a hash as the last. */
#include "platform/host/rust_name.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define HEX_DIGITS "0123456789abcdef"
#define BASE_62_DIGITS "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define HASH_START "17h"
#define HASH_DIGITS 16

/* References to earlier parts could make a short symbol endless. */
#define DEPTH_LIMIT 200
#define STEP_LIMIT 20000
#define NAME_BYTES 4096

struct parser {
	const char *start; /* what references count from */
	const char *at;
	unsigned muted; /* the parts being read are left out */
	unsigned depth;
	unsigned steps;
	bool failed;
	size_t length;
	char name[NAME_BYTES];
};

struct identifier {
	const char *text;
	size_t length;
};

typedef void parser_rule(struct parser *p);

static void put_part(struct parser *p, const char *text, size_t length)
{
	p->failed |= !p->muted && p->length + length >= NAME_BYTES;
	if (p->muted || p->failed)
		return;
	memcpy(p->name + p->length, text, length);
	p->length += length;
}

static void put(struct parser *p, const char *text)
{
	put_part(p, text, strlen(text));
}

static bool take(struct parser *p, const char *text)
{
	bool is_next = text_starts_with(p->at, text);

	p->at += is_next ? strlen(text) : 0;
	return is_next;
}

static size_t read_base_62(struct parser *p)
{
	size_t length = strspn(p->at, BASE_62_DIGITS);
	size_t value = 0;

	for (size_t i = 0; i < length; i++)
		value = value * strlen(BASE_62_DIGITS) +
			strcspn(BASE_62_DIGITS, (char[2]){ *p->at++ });
	p->failed |= !take(p, "_");
	return length ? value + 1 : 0;
}

static size_t read_tagged_number(struct parser *p, const char *tag)
{
	return take(p, tag) ? read_base_62(p) + 1 : 0;
}

static struct identifier read_counted(struct parser *p, const char *separator)
{
	struct identifier result = { 0 };
	char *end;

	p->failed |= !isdigit((unsigned char)*p->at);
	if (!p->failed && !take(p, "0")) {
		result.length = strtoul(p->at, &end, 10);
		p->at = end;
	}
	take(p, separator);
	p->failed |= strnlen(p->at, result.length) < result.length;
	result = (struct identifier){ p->at, p->failed ? 0 : result.length };
	p->at += result.length;
	return result;
}

/* One that is not ASCII stays in its Punycode. */
static struct identifier read_identifier(struct parser *p)
{
	take(p, "u");
	return read_counted(p, "_");
}

static void apply(struct parser *p, parser_rule *rule)
{
	const char *tag = p->at;

	p->failed |= ++p->depth > DEPTH_LIMIT || ++p->steps > STEP_LIMIT || !*p->at;
	if (!p->failed && take(p, "B")) {
		size_t offset = read_base_62(p);
		const char *sequel = p->at;

		p->failed |= offset >= (size_t)(tag - p->start);
		if (!p->failed && !p->muted) {
			p->at = p->start + offset;
			apply(p, rule);
			p->at = sequel;
		}
	} else if (!p->failed) {
		rule(p);
	}
	p->depth--;
}

static void skip(struct parser *p, parser_rule *rule)
{
	p->muted++;
	apply(p, rule);
	p->muted--;
}

static void apply_to_list(struct parser *p, parser_rule *rule, const char *separator)
{
	for (bool is_first = true; !p->failed && !take(p, "E"); is_first = false) {
		put(p, is_first ? "" : separator);
		apply(p, rule);
	}
}

static parser_rule path;
static parser_rule type;

/* Only integers, booleans and characters, as stable Rust has. */
static void constant(struct parser *p)
{
	if (take(p, "p"))
		return;
	p->at++;
	take(p, "n");
	p->at += strspn(p->at, HEX_DIGITS);
	p->failed |= !take(p, "_");
}

static void argument(struct parser *p)
{
	if (take(p, "K"))
		skip(p, constant);
	else if (take(p, "L"))
		read_base_62(p);
	else
		type(p);
}

static void signature(struct parser *p)
{
	read_tagged_number(p, "G");
	take(p, "U");
	if (take(p, "K") && !take(p, "C"))
		read_identifier(p);
	put(p, "fn(");
	apply_to_list(p, type, ", ");
	put(p, ")");
	skip(p, type);
}

static void bounds(struct parser *p)
{
	read_tagged_number(p, "G");
	put(p, "dyn ");
	for (bool is_first = true; !p->failed && !take(p, "E"); is_first = false) {
		put(p, is_first ? "" : " + ");
		apply(p, path);
		while (!p->failed && take(p, "p")) {
			read_identifier(p);
			skip(p, argument);
		}
	}
	read_tagged_number(p, "L");
}

static void enclose(struct parser *p, const char *opening, const char *closing)
{
	put(p, opening);
	read_tagged_number(p, "L");
	apply(p, type);
	put(p, closing);
}

static const char *basic_type(char tag)
{
	static const char *const names['z' + 1] = {
		['a'] = "i8",  ['b'] = "bool", ['c'] = "char",	['d'] = "f64",	 ['e'] = "str",
		['f'] = "f32", ['h'] = "u8",   ['i'] = "isize", ['j'] = "usize", ['l'] = "i32",
		['m'] = "u32", ['n'] = "i128", ['o'] = "u128",	['p'] = "_",	 ['s'] = "i16",
		['t'] = "u16", ['u'] = "()",   ['v'] = "...",	['x'] = "i64",	 ['y'] = "u64",
		['z'] = "!",
	};

	return (unsigned char)tag < ARRAY_LENGTH(names) ? names[(unsigned char)tag] : NULL;
}

static void type(struct parser *p)
{
	if (basic_type(*p->at)) {
		put(p, basic_type(*p->at++));
	} else if (take(p, "A")) {
		enclose(p, "[", "; N]");
		skip(p, constant);
	} else if (take(p, "S")) {
		enclose(p, "[", "]");
	} else if (take(p, "R")) {
		enclose(p, "&", "");
	} else if (take(p, "Q")) {
		enclose(p, "&mut ", "");
	} else if (take(p, "P")) {
		enclose(p, "*const ", "");
	} else if (take(p, "O")) {
		enclose(p, "*mut ", "");
	} else if (take(p, "T")) {
		put(p, "(");
		apply_to_list(p, type, ", ");
		put(p, ")");
	} else if (take(p, "F")) {
		signature(p);
	} else if (take(p, "D")) {
		bounds(p);
	} else {
		path(p);
	}
}

static void nested_path(struct parser *p)
{
	char space = *p->at;
	struct identifier name;
	size_t number;

	p->at += space != '\0';
	apply(p, path);
	number = read_tagged_number(p, "s");
	name = read_identifier(p);
	if (isupper((unsigned char)space)) {
		char *text = text_format("::{%s#%zu}", space == 'C' ? "closure" : "shim", number);

		put(p, text);
		free(text);
	} else if (name.length) {
		put(p, "::");
		put_part(p, name.text, name.length);
	}
}

/* "<Type>" or "<Type as Trait>", without the module that the impl stands in. */
static void implementation(struct parser *p, char tag)
{
	if (tag != 'Y') {
		read_tagged_number(p, "s");
		skip(p, path);
	}
	enclose(p, "<", tag == 'M' ? "" : " as ");
	if (tag != 'M')
		apply(p, path);
	put(p, ">");
}

static void path(struct parser *p)
{
	if (take(p, "C")) {
		struct identifier crate;

		read_tagged_number(p, "s");
		crate = read_identifier(p);
		put_part(p, crate.text, crate.length);
	} else if (take(p, "N")) {
		nested_path(p);
	} else if (take(p, "M") || take(p, "X") || take(p, "Y")) {
		implementation(p, p->at[-1]);
	} else if (take(p, "I")) {
		apply(p, path);
		p->muted++;
		apply_to_list(p, argument, "");
		p->muted--;
	} else {
		p->failed = true;
	}
}

static void put_legacy_character(struct parser *p)
{
	static const char *const escapes[][2] = {
		{ "..", "::" },	 { "$SP$", "@" }, { "$BP$", "*" }, { "$RF$", "&" }, { "$LT$", "<" },
		{ "$GT$", ">" }, { "$LP$", "(" }, { "$RP$", ")" }, { "$C$", "," },
	};
	char *end;

	for (size_t i = 0; i < ARRAY_LENGTH(escapes); i++) {
		if (take(p, escapes[i][0])) {
			put(p, escapes[i][1]);
			return;
		}
	}
	if (text_starts_with(p->at, "$u") && strspn(p->at + 2, HEX_DIGITS) == 2 &&
	    p->at[4] == '$' && strchr("234567", p->at[2])) {
		put(p, (char[2]){ (char)strtoul(p->at + 2, &end, 16) });
		p->at = end + 1;
	} else {
		put_part(p, p->at++, 1);
	}
}

static bool is_at_hash(const struct parser *p)
{
	return text_starts_with(p->at, HASH_START) &&
	       strspn(p->at + strlen(HASH_START), HEX_DIGITS) == HASH_DIGITS &&
	       p->at[strlen(HASH_START) + HASH_DIGITS] == 'E';
}

static void legacy_path(struct parser *p)
{
	while (!p->failed && !is_at_hash(p)) {
		struct identifier part = read_counted(p, "");

		put(p, p->length ? "::" : "");
		p->at = part.text + text_starts_with(part.text, "_$");
		while (p->at < part.text + part.length)
			put_legacy_character(p);
	}
}

char *rust_name_demangle(const char *symbol)
{
	struct parser p = { .at = symbol };

	if (take(&p, "_R")) {
		p.start = p.at;
		apply(&p, path);
	} else if (take(&p, "_ZN") && strstr(symbol, HASH_START)) {
		legacy_path(&p);
	}
	return p.failed || !p.length ? NULL : text_copy(p.name);
}
