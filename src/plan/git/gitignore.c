#include "plan/git/gitignore.h"

#include <fnmatch.h>

#include "base/text.h"

void gitignore_clear(struct gitignore *rules)
{
	FOR_EACH(rule, rules)
		strv_clear(&rule->names);
	free(rules->items);
	*rules = (struct gitignore){ 0 };
}

static void add_rule(struct gitignore *rules, char *line)
{
	struct gitignore_rule rule = { .negated = *line == '!' };
	size_t len = strlen(line += rule.negated);

	if (len && line[len - 1] == '\r')
		len--;
	while (len && line[len - 1] == ' ' && (len == 1 || line[len - 2] != '\\'))
		len--;
	rule.folders_only = len && line[len - 1] == '/';
	line[len - rule.folders_only] = '\0';
	if (!*line)
		return;
	if (!strchr(line, '/'))
		strv_add(&rule.names, "**");
	strv_split(&rule.names, line + (*line == '/'), '/');
	/* At the end, it stands for what is inside a folder, and not for the folder. */
	if (streq(rule.names.items[rule.names.len - 1], "**"))
		strv_add(&rule.names, "*");
	*LIST_ADD(rules) = rule;
}

void gitignore_parse(struct gitignore *rules, const char *text)
{
	AUTO_FREE char *lines = xstrdup(text_after(text, "\xef\xbb\xbf") ?: text);
	char *rest = lines;

	for (char *line; (line = strsep(&rest, "\n"));)
		if (*line != '#')
			add_rule(rules, line);
}

/* It goes from the end, where most rules fail. Only the last `**` seen ever has to take more. */
static bool matches(const struct strv *patterns, const struct strv *names)
{
	size_t pattern = patterns->len, name = names->len, retry_pattern = 0, retry_name = 0;

	while (name) {
		if (pattern && streq(patterns->items[pattern - 1], "**")) {
			retry_pattern = --pattern;
			retry_name = name;
		} else if (pattern &&
			   fnmatch(patterns->items[pattern - 1], names->items[name - 1], 0) == 0) {
			pattern--;
			name--;
		} else if (retry_name) {
			pattern = retry_pattern;
			name = --retry_name;
		} else {
			return false;
		}
	}
	while (pattern && streq(patterns->items[pattern - 1], "**"))
		pattern--;
	return !pattern;
}

const struct gitignore_rule *gitignore_match(const struct gitignore *rules, const char *path,
					     bool is_folder)
{
	AUTO_STRV struct strv names = { 0 };

	if (rules->len)
		strv_split(&names, path, '/');
	for (size_t i = rules->len; i-- > 0;)
		if ((is_folder || !rules->items[i].folders_only) &&
		    matches(&rules->items[i].names, &names))
			return &rules->items[i];
	return NULL;
}
