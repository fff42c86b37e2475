#include "frameworks/test-call.h"

#include "base/path.h"
#include "base/text.h"

#define KIT "KIT"

void test_call_clear(struct test_call *call)
{
	words_clear(&call->head);
	words_clear(&call->options);
	words_clear(&call->operands);
	words_clear(&call->tail);
}

/* As in node_modules/jest/bin/jest.js, in `npx jest@29`, and in `python -mpytest`. */
static char *program_of(const struct word *word)
{
	char *name = xstrdup(text_after(word->text, "-m") ?: path_name(word->text));

	name[strcspn(name, "@")] = '\0';
	if (list_matches("*.js *.[cm]js", name))
		*strrchr(name, '.') = '\0';
	return name;
}

static size_t match_way(const struct words *words, size_t at, char *way)
{
	AUTO_FREE char *program = program_of(&words->items[at++]);

	if (!list_matches(strsep(&way, " "), program))
		return 0;
	for (const char *wanted; (wanted = strsep(&way, " ")); at++) {
		while (at < words->len && list_matches("[-+]?*", words->items[at].text))
			at++;
		if (at == words->len || !streq(words->items[at].text, wanted))
			return 0;
	}
	return at;
}

size_t test_call_match(const struct words *words, size_t at, const char *ways)
{
	AUTO_FREE char *list = xstrdup(ways);
	size_t end = 0;

	for (char *rest = list, *way; at < words->len && !end && (way = strsep(&rest, ","));)
		end = match_way(words, at, text_trim(way));
	return end;
}

/* Behind the first operand, options are those of a script. */
static bool has_sign(const struct framework *framework, const struct words *words, size_t at)
{
	for (; at < words->len && *words->items[at].text == '-'; at++) {
		if (streq(words->items[at].text, framework->sign))
			return true;
		at += list_matches(framework->valued, words->items[at].text);
	}
	return false;
}

const struct framework *test_call_recognise(const struct words *words, size_t at, size_t *end)
{
	for (const struct framework *row = frameworks; row->name; row++)
		if ((*end = test_call_match(words, at, row->calls)) &&
		    (!row->sign || has_sign(row, words, *end)))
			return row;
	return NULL;
}

/* No table knows the options of all plugins, but few of them take a path. */
static bool is_value_of(const struct framework *framework, const char *option, const char *word,
			const char *cwd)
{
	if (*option != '-' || strchr(option, '=') || *word == '-' || streq(option, "--"))
		return false;
	if (list_matches(framework->valued, option))
		return true;
	return framework->has_plugins && text_after(option, "--") && !strpbrk(word, "/*:") &&
	       !path_type(cwd, word);
}

void test_call_parse(struct test_call *call, const struct words *words, size_t at)
{
	const struct framework *framework = call->framework;
	const char *option = "";
	bool in_tail = false;

	for (; at < words->len; at++) {
		const char *text = words->items[at].text;
		bool is_value = is_value_of(framework, option, text, call->cwd);
		struct words *list = is_value || *text == '-' ? &call->options : &call->operands;

		option = is_value ? "" : text;
		if (!in_tail && streq(text, framework->handover ?: "--")) {
			in_tail = framework->handover;
			continue;
		}
		list = in_tail ? &call->tail : list;
		words_copy(list, words, at, at + 1);
		list->items[list->len - 1].is_value = is_value;
	}
}

static void drop_everywhere(struct test_call *call, const char *list)
{
	options_drop(&call->options, list);
	options_drop(&call->tail, list);
}

static void add_report(const struct test_call *call, struct words *out)
{
	AUTO_FREE char *report = xstrdup(call->framework->report ?: "");

	for (char *rest = report, *word; *report && (word = strsep(&rest, " "));) {
		const char *kit = strstr(word, KIT);
		AUTO_FREE char *text = kit ? xasprintf("%.*s%s%s", (int)(kit - word), word,
						       call->kit, kit + strlen(KIT))
					   : xstrdup(word);

		words_add(out, text);
	}
}

void test_call_compose(struct test_call *call, const struct selection *selection, struct words *out)
{
	const struct framework *framework = call->framework;

	if (call->kit)
		drop_everywhere(call, framework->rivals);
	if (selection && selection->by_key)
		drop_everywhere(call, framework->filters);
	if (selection)
		framework->select(call, selection);

	words_copy(out, &call->head, 0, call->head.len);
	words_copy(out, &call->options, 0, call->options.len);
	if (call->kit)
		add_report(call, out);
	words_copy(out, &call->operands, 0, call->operands.len);
	if (call->tail.len)
		words_add(out, framework->handover);
	words_copy(out, &call->tail, 0, call->tail.len);
}
