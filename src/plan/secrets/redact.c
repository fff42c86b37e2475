#include "plan/secrets/redact.h"

#include <ctype.h>

#include "base/text.h"
#include "plan/git/git.h"
#include "plan/secrets/span.h"

#define NAME_LEN_MAX 128
#define VALUE_LEN_MAX 1024 /* to go over a longer one for each name in it would take too long */

/* clang-format off */
static const char *const secret_words[] = {
	"token", "secret", "passw", "passphrase", "authorization", "authident", "extraheader",
};

static const char *const secret_endings[] = {
	"auth", "pass", "pwd", "_pw", "_pat", "credential", "credentials", "cookie", "apikey",
	"api_key", "api-key", "accesskey", "access_key", "access-key", "private_key", "license_key",
};

static const char *const sure_endings[] = {
	"password", "passwd", "passphrase", "token", "secret", "bindpw", "_pass", "apikey",
	"api_key", "access_key", "secret_key", "license_key", "proxy",
};

/* A line of shell with one of these hands a password to a program. */
static const char *const login_words[] = {
	"sshpass", "--password", "--token", "bearer ", "authorization:", "-token:",
};

/* The last three are the examples in the settings.xml that comes with Maven. */
static const char *const harmless_values[] = {
	"true", "false", "yes", "no", "on", "off", "0", "1", "null", "none",
	"proxypass", "repopwd", "optional; leave empty if not used.",
};
/* clang-format on */

static bool is_word(struct span span, const char *word)
{
	return length(span) == strlen(word) && ends_in(span, word);
}

static bool has_word(struct span span, const char *word)
{
	for (size_t len = strlen(word); length(span) >= len; span.start++)
		if ((*span.start | ' ') == (*word | ' ') && strncasecmp(span.start, word, len) == 0)
			return true;
	return false;
}

static bool is_secret_name(struct span name)
{
	if (length(name) > NAME_LEN_MAX || ends_in(name, "askpass"))
		return false;
	/* In a variable's name a key is a secret; in a setting's it is more often not. */
	if (ends_in(name, "_key") && name.end[-1] == 'Y')
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(secret_words); i++)
		if (has_word(name, secret_words[i]))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(secret_endings); i++)
		if (ends_in(name, secret_endings[i]))
			return true;
	return false;
}

/* Whether the value decides. */
static bool is_suspect(struct span name)
{
	return is_secret_name(name) || ends_in(name, "proxy") || ends_in(name, "key");
}

/* Whether it is empty, a switch, or only says where the secret comes from. */
static bool is_harmless(struct span value)
{
	const char *c = value.start;

	for (size_t i = 0; i < ARRAY_SIZE(harmless_values); i++)
		if (is_word(value, harmless_values[i]))
			return true;
	if (text_after(c, "${") || text_after(c, "$(") || text_after(c, "{{"))
		return true;
	if (c < value.end && *c == '$')
		for (c++; c < value.end && (isupper((unsigned char)*c) || *c == '_');)
			c++;
	return c == value.end;
}

/* A proxy may be written as user:password@host, with no scheme. */
static bool is_secret(struct span name, struct span value)
{
	if (length(value) > VALUE_LEN_MAX)
		return true;
	if (is_harmless(value))
		return false;
	return is_secret_name(name) ||
	       (text_after(value.start, "-----BEGIN") && has_word(value, "PRIVATE KEY")) ||
	       (ends_in(name, "proxy") && memchr(value.start, '@', length(value)) &&
		!has_word(value, "://"));
}

/* A name, and what is known of the line before it. */
struct mention {
	struct span name;
	const char *line;
	char before;
	bool first, quoted, in_headers;
};

static struct span element_content(const char *start)
{
	const char *end = strchrnul(start, '<');

	if (text_after(end, "<![CDATA[")) {
		const char *close = strstr(end, "]]>");

		return (struct span){ start, close ? close + strlen("]]>") : end + strlen(end) };
	}
	return (struct span){ start, text_after(end, "</") ? end : start };
}

static struct span quoted_content(const char *quote)
{
	size_t marks = quote[1] == *quote && quote[2] == *quote ? 3 : 1;
	const char *end = quote + marks;

	while (*end && strncmp(end, quote, marks) != 0)
		end += *end == '\\' && *quote == '"' && end[1] ? 2 : 1;
	return (struct span){ quote + marks, end };
}

/* A table or a list, and not a password that happens to start with a bracket. */
static bool starts_table(const char *text)
{
	return (*text == '{' || *text == '[') &&
	       (!text[1] || strchr("]}\r\n", text[1]) ||
		strchr("\"'" BLANKS, text[strcspn(text, "\"'\r\n" BLANKS)] ?: '\n'));
}

/* In YAML, a line like `name: value` belongs to a table, and continues no value. */
static bool starts_pair(const char *text)
{
	text += strcspn(text, ":\r\n" BLANKS);
	return *text == ':' && strchr("\r\n" BLANKS, text[1]);
}

/* INI and YAML continue a value on lines that are indented more, and others after a backslash. */
static struct span continue_value(const struct mention *mention, struct span value)
{
	size_t indent = strspn(mention->line, BLANKS);
	bool starts_line = mention->line + indent == mention->name.start;
	bool maybe_yaml = mention->name.end[strspn(mention->name.end, BLANKS)] == ':';

	if (length(value) && is_harmless(value))
		return value;
	for (const char *c = value.end; *(c += *c == '\r') == '\n';) {
		const char *line = c + 1, *word = line + strspn(line, BLANKS);
		bool escaped = length(value) && value.end[-1] == '\\' && line - value.end <= 2;

		c = word + strcspn(word, "\r\n");
		if (!escaped && starts_line && (c == word || *word == '#' || *word == ';'))
			continue;
		if (!escaped && (!starts_line || (size_t)(word - line) <= indent ||
				 (maybe_yaml && starts_pair(word))))
			break;
		value = (struct span){ length(value) ? value.start : word, c };
	}
	return value;
}

/* The value that the name is given, which is empty if it is only a word in a sentence. */
static struct span find_value(const struct mention *mention)
{
	const char *c = mention->name.end;
	const struct span none = { c, c };
	bool closed = (*c == '"' || *c == '\'') && mention->before != '$';

	if (mention->before == '<' && *c == '>')
		return element_content(c + 1);
	/* NuGet has <add key="Password" value="...">, and Yarn 1 has "name" "value". */
	c = text_after(c, "\" value") ?: c + closed;
	c += strspn(c, BLANKS);
	if ((*c == '=' && c[1] != '=') || (*c == ':' && (closed || mention->first)))
		c += 1 + strspn(c + 1, BLANKS);
	else if (!closed || *c != '"' || c == mention->name.end + 1)
		return none;

	bool in_query = mention->before == '?' || mention->before == '&';
	bool in_string = mention->quoted && !closed;

	if (!in_string && (*c == '"' || *c == '\'')) {
		struct span value = quoted_content(c);

		return text_after(value.end, "\" value=") ? none : value;
	}
	if (closed || starts_table(c))
		return none;
	if (in_query || in_string)
		return (struct span){ c, c + strcspn(c, in_query ? "&\"'<\r\n" BLANKS : "\"\r\n") };
	return continue_value(mention, (struct span){ c, c + strcspn(c, "\r\n") });
}

static bool is_name_letter(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '-' || c == '.';
}

static bool is_sure_name(struct span name)
{
	for (size_t i = 0; i < ARRAY_SIZE(sure_endings); i++)
		if (ends_in(name, sure_endings[i]))
			return true;
	return false;
}

/* A line may also be just a name and one word, as in `bindpw WORD`. A path is no secret. */
static struct span find_sure_secret(const struct mention *mention)
{
	const struct span name = mention->name, none = { name.end, name.end };

	if (!is_sure_name(name))
		return none;

	const char *word = name.end + strspn(name.end, BLANKS);
	struct span value = { word, word };

	if (!mention->first || word == name.end || *word == '=' || *word == ':') {
		value = find_value(mention);
	} else {
		value.end += strcspn(word, "\r\n" BLANKS);
		if (!strchr("\r\n", value.end[strspn(value.end, BLANKS)]))
			return none;
	}
	if (*value.start == '/' || is_harmless(value))
		return none;
	return !ends_in(name, "proxy") || is_secret(name, value) ? value : none;
}

/* Most words in a file are no names, and what follows them tells that soonest. */
static bool may_get_value(const char *next)
{
	while (*next == ' ' || *next == '\t')
		next++;
	return *next == '=' || *next == ':' || *next == '>' || *next == '"' || *next == '\'';
}

/* The end of the line, if no more than words lie before it; else @text. */
static const char *skip_prose(const char *text)
{
	const char *end = text + strcspn(text, "=:<>\"'\n");

	return *end == '\n' ? end : text;
}

static struct span find_secret(const struct mention *mention)
{
	const struct span name = mention->name, none = { name.end, name.end };
	/* Maven gives a header that it sends, such as a token, as <name> and <value>. */
	bool header = mention->in_headers && mention->before == '<' && is_word(name, "value");

	if (!header && !is_suspect(name))
		return none;

	struct span value = find_value(mention);

	return (header ? !is_harmless(value) : is_secret(name, value)) ? value : none;
}

static char *redact_names(const char *text, bool sure_only)
{
	AUTO_BUF struct buf out = { 0 };
	struct mention mention = { .line = text, .first = true };
	const char *from = text;

	for (const char *c = text; *c;) {
		if (sure_only && mention.first && (*c == '#' || *c == ';')) {
			c = strchrnul(c, '\n');
			continue;
		}
		if (!is_name_letter(*c) || *c == '-') {
			mention.line = *c == '\n' ? c + 1 : mention.line;
			mention.first |= *c == '\n';
			mention.quoted = *c != '\n' && mention.quoted != (*c == '"');
			mention.before = *c++;
			continue;
		}
		for (mention.name.start = c; is_name_letter(*c);)
			c++;
		mention.name.end = c;

		struct span secret = { c, c };

		if ((sure_only && mention.first) || may_get_value(c))
			secret = sure_only ? find_sure_secret(&mention) : find_secret(&mention);

		if (is_word(mention.name, "httpHeaders"))
			mention.in_headers = mention.before == '<';
		if (mention.first && !mention.in_headers && !length(secret))
			c = skip_prose(c);
		mention.first = false;
		if (!length(secret))
			continue;
		skip(&out, &from, secret);
		for (; c < secret.start; c++)
			mention.quoted ^= *c == '"';
		c = secret.end;
	}
	return finish(&out, text, from);
}

static char *redact_values(const char *text)
{
	return redact_names(text, false);
}

static char *redact_sure_values(const char *text)
{
	return redact_names(text, true);
}

char *redact_settings(const char *text)
{
	return chain(text, redact_channels, redact_values);
}

char *redact_any(const char *text)
{
	return chain(text, redact_urls, redact_sure_values);
}

/* A remote's path may well start with /t/. */
static char *redact_git_value(const char *text)
{
	return chain(text, redact_urls, redact_values);
}

static struct span whole(const char *text)
{
	return (struct span){ text, text + strlen(text) };
}

/* A command that logs in can be given its password in any way, so only plain ones stay. */
static bool may_hold_login(const char *key, const char *command)
{
	bool has_arguments = strpbrk(command, BLANKS);

	for (size_t i = 0; has_arguments && i < ARRAY_SIZE(login_words); i++)
		if (strcasestr(command, login_words[i]))
			return true;
	if (streq(key, "sshcommand") && text_after(command, "ssh "))
		return strcasestr(command, "command") || strcasestr(command, "env") ||
		       strpbrk(command, ";|&`");
	if (streq(key, "helper") &&
	    (text_after(command, "store ") || text_after(command, "cache ")))
		return false;
	return has_arguments &&
	       (streq(key, "sshcommand") || streq(key, "helper") || streq(key, "askpass") ||
		streq(key, "gitproxy") || streq(key, "tunnel") ||
		(strstr(command, "curl ") && strstr(command, " -u")));
}

static bool is_secret_entry(const struct git_entry *entry)
{
	const char *value = entry->value ?: "";

	return (is_suspect(whole(entry->key)) && is_secret(whole(entry->key), whole(value))) ||
	       may_hold_login(entry->key, value) ||
	       (streq(entry->section, "credential") &&
		(*value == '!' || streq(entry->key, "username")));
}

char *redact_git_config(const char *text)
{
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	if (!git_config_parse(&config, text))
		return redact_settings(text);

	AUTO_FREE char *comments = redact_settings(buf_text(&config.comments));
	AUTO_FREE struct git_entry *kept = xcalloc(config.len + 1, sizeof(*kept));
	bool found = comments;
	size_t count = 0;

	FOR_EACH(entry, &config) {
		found |= replace(&entry->subsection, redact_urls);
		found |= replace(&entry->value, redact_git_value);
		if (!is_secret_entry(entry))
			kept[count++] = *entry;
	}
	return found || count < config.len
		       ? git_config_format(&(struct git_config){ .items = kept, .len = count })
		       : NULL;
}
