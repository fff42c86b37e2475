#include "frameworks/words.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/buf.h"
#include "base/text.h"

#define BLANK " \t\r"
#define OPERATOR ";&|()\n"

void words_clear(struct words *words)
{
	FOR_EACH(word, words) {
		free(word->text);
		free(word->raw);
	}
	free(words->items);
	*words = (struct words){ 0 };
}

void words_add(struct words *words, const char *text)
{
	const struct word word = { xstrdup(text) };

	*LIST_ADD(words) = word;
}

void words_add_option(struct words *words, const char *option, const char *value)
{
	words_add(words, option);
	words_add(words, value);
	words->items[words->len - 1].is_value = true;
}

void words_add_all(struct words *words, char *const *texts)
{
	for (; texts && *texts; texts++)
		words_add(words, *texts);
}

void words_copy(struct words *to, const struct words *from, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++) {
		const struct word *word = &from->items[i];

		*LIST_ADD(to) =
			(struct word){ xstrdup(word->text), word->raw ? xstrdup(word->raw) : NULL,
				       word->is_value };
	}
}

void words_export(const struct words *words, struct strv *argv)
{
	FOR_EACH(word, words)
		strv_add(argv, word->text);
}

char *words_spell(const struct words *words)
{
	struct buf line = { 0 };

	FOR_EACH(word, words) {
		AUTO_FREE char *quoted = word->raw ? NULL : text_quote(word->text);

		buf_printf(&line, "%s%s", word == words->items ? "" : " ", word->raw ?: quoted);
	}
	return buf_take(&line);
}

bool word_is_assignment(const char *text)
{
	const char *c = text;

	while (isalnum((unsigned char)*c) || *c == '_')
		c++;
	return c > text && *c == '=';
}

bool list_matches(const char *list, const char *text)
{
	AUTO_FREE char *globs = xstrdup(list ?: "");

	for (char *rest = globs, *glob; (glob = strsep(&rest, " "));)
		if (*glob && fnmatch(glob, text, 0) == 0)
			return true;
	return false;
}

/*
 * Scripts. A function that returns a place in one gives NULL if the script ends too early.
 */

/* From the character after "$(" or "${" to the one after its end. */
static const char *skip_nested(const char *at, char open, char close)
{
	for (size_t depth = 1; *at; at++) {
		if (*at == '\\' && at[1])
			at++;
		else if ((*at == '\'' || *at == '"') && !strchr(at + 1, *at))
			return NULL;
		else if (*at == '\'' || *at == '"')
			at = strchr(at + 1, *at);
		else if (*at == open)
			depth++;
		else if (*at == close && !--depth)
			return at + 1;
	}
	return NULL;
}

static const char *skip_expansion(const char *at)
{
	if (*at == '`') {
		const char *end = strchr(at + 1, '`');

		return end ? end + 1 : NULL;
	}
	if (at[1] == '(' || at[1] == '{')
		return skip_nested(at + 2, at[1], at[1] == '(' ? ')' : '}');
	return at + 1;
}

static const char *read_word(const char *at, struct word *word)
{
	AUTO_BUF struct buf text = { 0 };
	const char *start = at, *next;
	bool quoted = false, expands = false;

	for (; *at && (quoted || !strchr(BLANK OPERATOR "<>", *at)); at = next) {
		next = at + 1;
		if (*at == '"') {
			quoted = !quoted;
		} else if (*at == '\'' && !quoted) {
			if (!(next = strchr(at + 1, '\'')))
				return NULL;
			buf_add(&text, at + 1, next++ - at - 1);
		} else if (*at == '\\' && at[1] && (!quoted || strchr("$`\"\\\n", at[1]))) {
			buf_add(&text, next++, at[1] != '\n');
		} else if (*at == '$' || *at == '`') {
			if (!(next = skip_expansion(at)))
				return NULL;
			buf_add(&text, at, next - at);
			expands = true;
		} else {
			expands |= !quoted && strchr("*?[{~!", *at);
			buf_add_char(&text, *at);
		}
	}
	if (quoted)
		return NULL;
	/* With other quotes, it might be none. */
	expands |= word_is_assignment(start);
	*word = (struct word){ buf_take(&text), expands ? xstrndup(start, at - start) : NULL };
	return at;
}

/* Comments and continued lines are blank too. */
static const char *skip_blanks(const char *at)
{
	for (at += strspn(at, BLANK); text_after(at, "\\\n"); at += strspn(at, BLANK))
		at += 2;
	return *at == '#' ? strchrnul(at, '\n') : at;
}

/* What follows the operator of a redirection that starts here; NULL if none does. */
static const char *after_arrow(const char *at)
{
	at += text_after(at, "&>") ? 1 : isdigit((unsigned char)*at) != 0;
	return *at == '<' || *at == '>' ? at + strspn(at, "<>&|") : NULL;
}

static const char *read_part(const char *at, const struct words *args,
			     struct simple_command *command)
{
	const char *target = after_arrow(at);
	struct word word = { 0 };
	const char *end = read_word(target ? target + strspn(target, BLANK) : at, &word);

	if (end && target) {
		free(word.raw);
		word.raw = xstrndup(at, end - at);
		*LIST_ADD(&command->redirections) = word;
		return strstr(word.raw, "<<") ? NULL : end;
	}
	if (end && word.raw && (streq(word.text, "$@") || streq(word.text, "${@}"))) {
		words_copy(&command->words, args, 0, args->len);
		free(word.text);
		free(word.raw);
	} else if (end) {
		*LIST_ADD(&command->words) = word;
	}
	return end;
}

void simple_command_clear(struct simple_command *command)
{
	words_clear(&command->words);
	words_clear(&command->redirections);
}

bool words_next_command(const char *script, const struct words *args,
			struct simple_command *command)
{
	const char *at = skip_blanks(script + command->end);

	simple_command_clear(command);
	while (*at && strchr(OPERATOR, *at))
		at = skip_blanks(at + 1);
	command->start = command->end = at - script;
	for (; *at && (!strchr(OPERATOR, *at) || after_arrow(at)); at = skip_blanks(at)) {
		if (!(at = read_part(at, args, command)))
			return false;
		command->end = at - script;
	}
	return command->end > command->start;
}

bool words_read_plain(const char *script, struct words *words)
{
	AUTO(simple_command_clear) struct simple_command command = { 0 };

	if (!words_next_command(script, &(struct words){ 0 }, &command) || command.start ||
	    script[command.end] || command.redirections.len || !command.words.len)
		return false;
	FOR_EACH(word, &command.words)
		if (word->raw)
			return false;
	words_copy(words, &command.words, 0, command.words.len);
	return true;
}
