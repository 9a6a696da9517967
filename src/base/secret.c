/* Finds values that are named like a secret, and passwords in URLs. Where the end of a value is in
 * doubt it masks more, never less. */
#include "base/secret.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define BLANKS " \t"
#define SPACES " \t\r\n"
#define QUOTES "'\""
#define DIGITS "0123456789"

/* A longer run of letters is data, not a name. */
#define LONGEST_NAME 128

/* A user name this long in a URL is a token, as GitHub and GitLab take them. */
#define SHORTEST_TOKEN 20

/* Shell patterns for a word of a name. A name that ends in one of the second describes a secret
 * and doesn't hold it, as --key-size and TOKEN_FILE do. */
static const char secret_words[] =
	"*password* *passwd* *passphrase* passcode *secret* *credential* creds *token "
	"key *apikey *accesskey *privatekey *authkey *licensekey *masterkey *signingkey sshkey "
	"pass *dbpass pgpass rootpass sshpass *storepass keypass passin passout pw pwd "
	"auth authorization bearer cookie jwt otp pat sig signature webhook";
static const char describing_words[] = "file path dir size bits bytes len length count limit type "
				       "stdin";

/* In capitals, words often run together: OPENAIKEY, REDISPASS. */
static const char secret_capitals[] = "[A-Z]*KEY [A-Z]*PASS";
static const char ordinary_capitals[] =
	"*MONKEY *DONKEY *TURKEY *HOCKEY *HOTKEY *BYPASS *COMPASS *MULTIPASS";

/* Alone, these plurals are counts: --max-tokens, --num-keys. */
static const char secret_plurals[] = "*api?keys *apikeys *api?tokens *access?tokens";

/* Well-known options whose names don't give them away. */
static const struct {
	const char *programs;
	const char *options;
} short_options[] = {
	{ "curl", "-u* -U* --user --proxy-user" },
	{ "mysql* mariadb* sshpass mongo* login", "-p*" },
	{ "redis-cli redis-benchmark", "-a" },
};

enum form {
	FORM_WORD, /* one argument: a value runs to its end, whatever it holds */
	FORM_SCRIPT,
	FORM_PROSE,
};

struct masker {
	enum form form;
	const char *options; /* the short ones of the last such program that was named */
	bool follows_set;    /* as in `aws configure set NAME VALUE` */
	bool value_follows;  /* in the next word */
};

struct span {
	const char *start;
	const char *end;
};

static bool is_in(const char *set, char c)
{
	return c && strchr(set, c);
}

static size_t name_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || is_in("_-.", text[length]))
		length++;
	return length;
}

/* Of the first word of a name: "api" in apiKey, API_KEY and APIKey, "key" in key2. */
static size_t word_length(const char *name)
{
	const unsigned char *at = (const unsigned char *)name;
	size_t length = isalpha(*at) ? 1 : 0;

	while (length && isalpha(at[length]) &&
	       !(isupper(at[length]) && (islower(at[length - 1]) || islower(at[length + 1]))))
		length++;
	return length;
}

bool secret_is_name(const char *name)
{
	bool is_secret = false;
	bool describes = false;

	if (strlen(name) > LONGEST_NAME)
		return false;
	for (const char *at = name; *at; at += word_length(at) ?: 1) {
		char word[LONGEST_NAME + 1];

		if (!word_length(at))
			continue;
		snprintf(word, sizeof(word), "%.*s", (int)word_length(at), at);
		is_secret |= text_matches_any(secret_words, word, FNM_CASEFOLD) ||
			     (text_matches_any(secret_capitals, word, 0) &&
			      !text_matches_any(ordinary_capitals, word, 0));
		describes = text_matches_any(describing_words, word, FNM_CASEFOLD);
	}
	return is_secret && !describes;
}

/* Compilers and Java run -D into the name. PWD is a password too, unless it holds a path. */
static bool introduces_secret(const char *name, const char *rest)
{
	if (text_starts_with(name, "-D") && secret_is_name(name + 2))
		return true;
	return text_matches_any(secret_plurals, name, FNM_CASEFOLD) ||
	       (!(text_equal(name, "PWD") && (*rest != '=' || rest[1] == '/')) &&
		secret_is_name(name));
}

/* Past quotes, escapes and $(...), to where a shell would end the word. */
static const char *end_of_shell_word(const char *at, char quote)
{
	int depth = 0;

	for (; *at && (quote || depth || !is_in(SPACES, *at)); at++) {
		if (*at == '\\' && at[1])
			at++;
		else if (quote ? *at == quote : is_in(QUOTES "`", *at))
			quote = quote ? '\0' : *at;
		else if (!quote && (*at == '(' || (*at == ')' && depth)))
			depth += *at == '(' ? 1 : -1;
	}
	return at;
}

/* `before` is the character before the value's name, or 0. */
static struct span value_at(const struct masker *masker, const char *start, char before)
{
	const char *end;

	if (is_in("?&", before) && masker->form != FORM_SCRIPT)
		return (struct span){ start, start + strcspn(start, "&" SPACES) };
	if (masker->form == FORM_WORD)
		return (struct span){ start, start + strlen(start) };
	if (!is_in(QUOTES, before))
		return (struct span){ start, end_of_shell_word(start, '\0') };
	end = end_of_shell_word(start, before);
	return (struct span){ start, end > start && end[-1] == before ? end - 1 : end };
}

/* The value of the option that ends at `rest`, as the next word or in a list of strings. */
static struct span value_of_option(struct masker *masker, const char *rest, char before)
{
	const char *start = rest + strspn(rest, QUOTES ",");

	masker->value_follows = !*rest && masker->form == FORM_WORD;
	if (start == rest && !is_in(SPACES, *rest))
		return (struct span){ 0 };
	if (start > rest)
		before = '\0';
	while (is_in(SPACES, *start) || text_starts_with(start, "\\\n"))
		start++;
	return text_starts_with(start, "--") ? (struct span){ 0 } : value_at(masker, start, before);
}

/* After NAME=, or in a command line also after `name = `, `Name: ` or `"name": `. */
static struct span value_of_name(const struct masker *masker, const char *rest, char before)
{
	const char *sign =
		rest + (masker->form == FORM_PROSE ? 0 : strspn(rest, QUOTES "\\]" BLANKS));
	const char *start;

	if (!is_in(masker->form == FORM_PROSE ? "=" : "=:", *sign) ||
	    (sign[1] == *sign && (masker->form == FORM_PROSE || *sign == ':')))
		return (struct span){ 0 };
	if (*rest == '=')
		return value_at(masker, rest + 1, before);
	start = sign + 1 + strspn(sign + 1, BLANKS);
	if (is_in(QUOTES "\\", *rest) || is_in(QUOTES, *start) ||
	    text_starts_with(start, SECRET_MASK " "))
		return value_at(masker, start, '\0');
	if (is_in(QUOTES, before))
		return value_at(masker, start, before);
	return (struct span){ start, start + strcspn(start, "\n") };
}

/* `authority` follows "://". People leave @ and / in passwords unescaped, so the last @ ends one.
 * Only on the web is an @ common after a port and a path. */
static struct span password_of_url(const char *authority, bool is_web)
{
	const char *after_user = authority + strcspn(authority, ":/" SPACES);
	const char *after_digits = after_user + (*after_user == ':');
	const char *at_sign = NULL;
	bool has_password;

	after_digits += strspn(after_digits, DIGITS);
	has_password = *after_user == ':' &&
		       (!is_web || after_digits == after_user + 1 || *after_digits != '/');
	for (const char *c = authority;
	     *c && !is_in(SPACES, *c) && !text_starts_with(c, "://") && (has_password || *c != '/');
	     c++)
		if (*c == '@')
			at_sign = c;
	if (at_sign && has_password && after_user < at_sign)
		return (struct span){ after_user - authority < SHORTEST_TOKEN ? after_user + 1 :
										authority,
				      at_sign };
	if (at_sign && at_sign - authority >= SHORTEST_TOKEN)
		return (struct span){ authority, at_sign };
	return (struct span){ 0 };
}

/* user:password@host with no scheme, which is not S0:0@S1:0, host:/a@b or image:tag@sha256:0a. */
static struct span password_of_login(const char *user, const char *colon)
{
	const char *at_sign = colon + 1 + strcspn(colon + 1, "@:" SPACES);
	bool is_login = *at_sign == '@' &&
			(islower((unsigned char)*user) ||
			 (isupper((unsigned char)*user) && isalpha((unsigned char)user[1]))) &&
			colon[1 + strspn(colon + 1, DIGITS)] != '/' &&
			!text_starts_with(at_sign, "@sha256:");

	return is_login ? (struct span){ colon + 1, at_sign } : (struct span){ 0 };
}

static void notice_program(struct masker *masker, const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(short_options); i++)
		if (text_matches_any(short_options[i].programs, name, 0))
			masker->options = short_options[i].options;
}

/* The secret that the name from `start` to `rest` introduces; empty if there is none. */
static struct span find_secret(struct masker *masker, const char *start, const char *rest,
			       char before)
{
	const char *tail = rest - start > LONGEST_NAME ? rest - LONGEST_NAME : start;
	char name[LONGEST_NAME + 1];
	struct span value;
	bool is_short;

	if (text_starts_with(rest, "://"))
		return password_of_url(rest + strlen("://"), text_starts_with(start, "http"));
	if (masker->form == FORM_PROSE && *start != '-' && *rest != '=' && *rest != '+')
		return (struct span){ 0 };
	snprintf(name, sizeof(name), "%.*s", (int)(rest - tail), tail);
	notice_program(masker, name);
	is_short = masker->options && text_matches_any(masker->options, name, 0);
	if (is_short && start[1] != '-' && start[2] && !is_in(SPACES, start[2]))
		return value_at(masker, start + 2, before);
	if (!is_short && !introduces_secret(name, rest))
		return *rest == ':' ? password_of_login(start, rest) : (struct span){ 0 };
	if (strcasecmp(name, "bearer") == 0 && *rest == ' ')
		return value_at(masker, rest + 1, before);
	value = value_of_name(masker, rest + text_starts_with(rest, "+="), before);
	return value.start || (*start != '-' && !masker->follows_set) ?
		       value :
		       value_of_option(masker, rest, before);
}

static char *mask(struct masker *masker, const char *text)
{
	char *masked = NULL;
	size_t size_bytes;
	FILE *out = memory_require(open_memstream(&masked, &size_bytes));
	const char *copied = text;

	for (const char *at = text; *at;) {
		const char *rest = at + name_length(at);
		struct span secret = { 0 };

		if (rest > at)
			secret = find_secret(masker, at, rest, at > text ? at[-1] : '\0');
		if (secret.start == secret.end) {
			at = rest > at ? rest : at + 1;
			continue;
		}
		fwrite(copied, 1, secret.start - copied, out);
		fputs(SECRET_MASK, out);
		copied = at = secret.end;
	}
	fputs(copied, out);
	return memory_require(fclose(out) == 0 ? masked : NULL);
}

void secret_mask_words(char **words, size_t count)
{
	struct masker masker = { 0 };

	for (size_t i = 0; i < count; i++) {
		bool is_value = masker.value_follows && !text_starts_with(words[i], "--");
		char *masked;

		/* As after sh -c and bash -lc. */
		masker.form = i && text_matches_any("-c -[a-z]c -[a-z][a-z]c", words[i - 1], 0) ?
				      FORM_SCRIPT :
				      FORM_WORD;
		masker.follows_set = i && strcasecmp(words[i - 1], "set") == 0;
		masker.value_follows = false;
		/* Even a value is read: the option before it may have taken none. */
		masked = mask(&masker, words[i]);
		free(words[i]);
		words[i] = text_copy(is_value ? SECRET_MASK : masked);
		free(masked);
	}
}

char *secret_mask_script(const char *script)
{
	return mask(&(struct masker){ .form = FORM_SCRIPT }, script);
}

char *secret_mask_prose(const char *text)
{
	/* Most text is a function's name, and a result may hold millions. */
	if (!strpbrk(text, "=@-"))
		return text_copy(text);
	return mask(&(struct masker){ .form = FORM_PROSE }, text);
}
