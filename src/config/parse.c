/* What the headers and keys of belljar.ini mean. */
#include <ctype.h>

#include "base/buf.h"
#include "base/text.h"
#include "config/config.h"
#include "config/ini.h"
#include "config/script.h"
#include "config/typos.h"

#define NAME_LEN_MAX 200

enum section_kind {
	SECTION_SANDBOX,
	SECTION_PREPARE,
	SECTION_STAGE,
	SECTION_UNKNOWN,
};

static const char *const section_words[] = { "sandbox", "prepare", "stage", NULL };

struct config_parser {
	struct config *config;
	const char *label;
	struct section *section; /* the one being read, or NULL */
	enum section_kind kind;
};

static enum section_kind kind_of(const char *word)
{
	enum section_kind kind = 0;

	while (section_words[kind] && !streq(section_words[kind], word))
		kind++;
	return kind;
}

bool config_is_key(const char *name)
{
	return streq(name, "run") || streq(name, "needs") || streq(name, "dir") ||
	       setting_find(name);
}

bool config_is_header(const char *name)
{
	return kind_of(name) != SECTION_UNKNOWN;
}

static char *origin_of(const struct config_parser *parser, unsigned int number)
{
	return xasprintf("%s:%u", parser->label, number);
}

/* Puts "FILE:LINE: " in front of @error. */
static int blame(const struct config_parser *parser, unsigned int number, struct error *error)
{
	return error_context(error, "%s:%u", parser->label, number);
}

static int refuse_header(const char *word, struct error *error)
{
	const char *nearest = text_nearest(word, section_words);
	const char *rest = text_after(word, "stage");

	error_set(error, 0, "unknown section [%.60s]", word);
	if (rest && *rest && rest[1] && ispunct((unsigned char)*rest))
		return error_remedy(error, "did you mean [stage %.60s]?", rest + 1);
	if (nearest)
		return error_remedy(error, "did you mean '%s'?", nearest);
	return error_remedy(error, "the sections are [sandbox], [prepare] and [stage NAME]");
}

/* A name is one word on the command line, in `needs`, in a table and in a CI matrix. */
static int check_name(enum section_kind kind, const struct strv *words, struct error *error)
{
	if (!words->len && kind == SECTION_STAGE) {
		error_set(error, 0, "this stage has no name");
		return error_remedy(error, "give it one, as in [stage unit]");
	}
	if (!words->len)
		return 0;
	if (kind == SECTION_SANDBOX) {
		error_set(error, 0, "[sandbox] takes no name");
		return error_remedy(error, "put a stage's own settings in its [stage NAME]");
	}

	const char *name = words->items[0];
	AUTO_FREE char *printable = text_printable(name);

	if (words->len == 1 && *name && *name != '-' && !strpbrk(name, " ,") &&
	    streq(printable, name) && strlen(name) <= NAME_LEN_MAX)
		return 0;
	error_set(error, 0, "this is no name for a %s", section_words[kind]);
	return error_remedy(error,
			    "use one word of UTF-8, up to %d bytes, without a comma or a leading -",
			    NAME_LEN_MAX);
}

static int open_section(struct config_parser *parser, const struct ini_entry *entry,
			struct error *error)
{
	struct config *config = parser->config;
	AUTO_STRV struct strv words = { 0 };

	parser->kind = kind_of(entry->name);
	if (parser->kind == SECTION_UNKNOWN)
		return refuse_header(entry->name, error);
	if (ini_split(entry->lines.items[0].text, &words, NULL, error) < 0 ||
	    check_name(parser->kind, &words, error) < 0)
		return -1;

	if (parser->kind == SECTION_STAGE) {
		parser->section = LIST_ADD(&config->stages);
	} else if (parser->kind == SECTION_PREPARE) {
		parser->section = LIST_ADD(&config->prepares);
	} else if (!config->sandbox.origin) {
		parser->section = &config->sandbox;
	} else {
		error_set(error, 0, "[sandbox] is repeated; the first is at %s",
			  config->sandbox.origin);
		return error_remedy(error, "merge the two");
	}
	parser->section->name = xstrdup(words.len ? words.items[0] : "");
	parser->section->origin = origin_of(parser, entry->number);
	return 0;
}

static int refuse_key(const char *key, struct error *error)
{
	AUTO_STRV struct strv keys = { 0 };

	strv_add(&keys, "run");
	strv_add(&keys, "needs");
	strv_add(&keys, "dir");
	for (const struct setting *setting = settings_table; setting->name; setting++)
		strv_add(&keys, setting->name);

	const char *nearest = text_nearest(key + strspn(key, "-"), (const char *const *)keys.items);
	AUTO_FREE char *all = strv_join(&keys, ", ");

	error_set(error, 0, "unknown key '%.60s'", key);
	if (nearest)
		return error_remedy(error, "did you mean '%s'?", nearest);
	return error_remedy(error, "the keys are: %s", all);
}

/* Whether @key may stand where it does. */
static int check_key(const struct config_parser *parser, const char *key, struct error *error)
{
	if (!config_is_key(key))
		return refuse_key(key, error);
	if (parser->kind == SECTION_SANDBOX && !setting_find(key)) {
		error_set(error, 0, "%s has no meaning in [sandbox]", key);
		return error_remedy(error, "move it to a [stage NAME]");
	}
	if (parser->kind == SECTION_PREPARE && !streq(key, "run") && !streq(key, "dir") &&
	    !streq(key, "env") && !streq(key, "timeout")) {
		error_set(error, 0, "%s has no meaning in [prepare], which runs outside the jar",
			  key);
		return error_remedy(error, "that section takes run, dir, env and timeout");
	}
	return 0;
}

/*
 * Other formats want `run = "make test"`, in which a shell would see one program's name. No program
 * on PATH is called so; but one behind a path may be, so that stays as it is.
 */
static void unquote_command(struct buf *text)
{
	const char *value = buf_text(text);
	const char *after_word = value + strcspn(value, " /$");
	struct buf inner = { 0 };
	const char *c = value + 1;

	if ((*value != '"' && *value != '\'') || *after_word != ' ')
		return;
	for (; *c && *c != *value; c++) {
		c += *value == '"' && *c == '\\' && (c[1] == '"' || c[1] == '\\');
		buf_add_char(&inner, *c);
	}
	if (*c && !c[1]) {
		buf_clear(text);
		*text = inner;
	} else {
		buf_clear(&inner);
	}
}

static int read_run(struct config_parser *parser, const struct ini_entry *entry,
		    struct error *error)
{
	struct script *script = LIST_ADD(&parser->section->run);
	const struct ini_line *end = entry->lines.items + entry->lines.len;
	struct buf text = { 0 };

	while (end > entry->lines.items && !end[-1].text[strspn(end[-1].text, " \t")])
		end--;
	for (const struct ini_line *line = entry->lines.items; line < end; line++) {
		if (!text.len && !*line->text)
			continue;
		buf_printf(&text, "%s%s", text.len ? "\n" : "", line->text);
		strv_take(&script->origins, origin_of(parser, line->number));
	}
	unquote_command(&text);
	script->text = buf_take(&text);
	return script_check(script->text, error) < 0 ? blame(parser, entry->number, error) : 0;
}

/* Appends the words of a value, each with its own line. */
static int read_words(const struct config_parser *parser, const struct ini_entry *entry,
		      struct values *values, struct strv *spellings, struct error *error)
{
	FOR_EACH(line, &entry->lines) {
		AUTO_FREE char *origin = origin_of(parser, line->number);
		AUTO_FREE char *text = xstrdup(line->text);
		AUTO_STRV struct strv words = { 0 };

		/* No name holds a comma, so `needs = a, b` can mean one thing only. */
		for (char *c = text; streq(entry->name, "needs") && (c = strchr(c, ','));)
			*c = ' ';
		if (ini_split(text, &words, spellings, error) < 0)
			return error_context(error, "%s: %s", origin, entry->name);
		FOR_EACH(word, &words)
			values_add(values, *word, NULL, origin);
	}
	return 0;
}

static int refuse_second(const char *key, const char *origin, const struct value *first,
			 struct error *error)
{
	error_set(error, 0, "%s: %s has another value at %s, in the same section", origin, key,
		  first->origin);
	return error_remedy(error, "remove one of the two");
}

static int assign(struct config_parser *parser, const struct setting *setting, char *text,
		  const char *origin, struct error *error)
{
	struct assignments *layer = &parser->section->settings;

	if (setting->choices || setting->type == SETTING_DURATION)
		ini_lower(text);

	for (size_t i = 0; !setting_is_list(setting) && i < layer->len; i++) {
		if (layer->items[i].setting != setting)
			continue;
		if (streq(layer->items[i].value.text, text))
			return 0;
		return refuse_second(setting->name, origin, &layer->items[i].value, error);
	}
	return assignments_add(layer, setting, text, parser->config->folder, origin, error);
}

/* @spelling is the word's own, and is followed by that of the next word or by NULL. */
static int assign_word(struct config_parser *parser, const struct setting *setting,
		       struct value *word, char *const *spelling, struct error *error)
{
	AUTO_ERROR struct error typo = { 0 };
	struct config *config = parser->config;
	const char *key = setting->name;
	bool is_odd = typos_check_spelling(*spelling, &typo) < 0;

	if (is_odd && typos_is_path_key(key)) {
		values_add(&config->odd_paths, word->text, config->folder, word->origin);
		strv_add(&config->odd_keys, key);
		strv_add(&config->odd_spellings, *spelling);
	}
	if (streq(key, "env") && typos_check_assignment(*spelling, spelling[1], error) < 0)
		return value_blame(word, key, error);
	if (assign(parser, setting, word->text, word->origin, error) == 0)
		return 0;
	/* The setting's own check cannot say why `dirty,leak` is wrong. IPv6 has its brackets. */
	if (is_odd && (strpbrk(*spelling, ",;#") || !strchr(*spelling, ':')))
		error_remedy(error, "%s: %s", typo.what, typo.remedy);
	return -1;
}

/* A key with one value needs no quotes around its spaces. The caller frees the result. */
static char *join_words(const struct values *words)
{
	struct buf whole = { 0 };

	FOR_EACH(word, words)
		buf_printf(&whole, "%s%s", whole.len ? " " : "", word->text);
	return buf_take(&whole);
}

static int read_setting(struct config_parser *parser, const struct ini_entry *entry,
			struct error *error)
{
	const struct setting *setting = setting_find(entry->name);
	AUTO(values_clear) struct values words = { 0 };
	AUTO_STRV struct strv spellings = { 0 };

	if (read_words(parser, entry, &words, &spellings, error) < 0)
		return -1;
	if (words.len && setting_is_list(setting)) {
		for (size_t i = 0; i < words.len; i++)
			if (assign_word(parser, setting, &words.items[i], &spellings.items[i],
					error) < 0)
				return -1;
		return 0;
	}

	AUTO_FREE char *origin = origin_of(parser, entry->number);
	AUTO_FREE char *whole = join_words(&words);

	return assign(parser, setting, whole, origin, error);
}

static int read_dir(struct config_parser *parser, const struct ini_entry *entry,
		    struct error *error)
{
	struct values *dir = &parser->section->dir;
	AUTO(values_clear) struct values words = { 0 };
	AUTO_STRV struct strv spellings = { 0 };

	if (read_words(parser, entry, &words, &spellings, error) < 0)
		return -1;

	AUTO_FREE char *origin = origin_of(parser, entry->number);
	AUTO_FREE char *whole = join_words(&words);

	for (size_t i = 0; i < words.len; i++)
		if (typos_check_backslash(spellings.items[i], error) < 0)
			return error_context(error, "%s: dir", origin);
	if (!dir->len)
		values_add(dir, whole, parser->config->folder, origin);
	return streq(dir->items[0].text, whole) ? 0
						: refuse_second("dir", origin, dir->items, error);
}

static int read_needs(struct config_parser *parser, const struct ini_entry *entry,
		      struct error *error)
{
	struct values *needs = &parser->section->needs;
	size_t before = needs->len;

	if (read_words(parser, entry, needs, NULL, error) < 0)
		return -1;
	if (needs->len == before)
		values_clear(needs);
	return 0;
}

static int read_entry(struct config_parser *parser, const struct ini_entry *entry,
		      struct error *error)
{
	if (entry->is_header)
		return open_section(parser, entry, error) < 0 ? blame(parser, entry->number, error)
							      : 0;
	if (!parser->section) {
		error_set(error, 0, "%.60s stands before any section", entry->name);
		error_remedy(error, "put [sandbox] or [stage NAME] above it");
		return blame(parser, entry->number, error);
	}
	if (check_key(parser, entry->name, error) < 0)
		return blame(parser, entry->number, error);
	if (streq(entry->name, "run"))
		return read_run(parser, entry, error);
	if (streq(entry->name, "needs"))
		return read_needs(parser, entry, error);
	if (streq(entry->name, "dir"))
		return read_dir(parser, entry, error);
	return read_setting(parser, entry, error);
}

static int require_run(const struct sections *sections, const char *kind, struct error *error)
{
	FOR_EACH(section, sections) {
		if (section->run.len)
			continue;
		error_set(error, 0, "%s: [%s%s%s] has nothing to run", section->origin, kind,
			  *section->name ? " " : "", section->name);
		return error_remedy(error,
				    "add a line such as `run = make`, or remove the section");
	}
	return 0;
}

int config_parse(struct config *config, const char *label, const char *bytes, size_t len,
		 struct error *error)
{
	struct config_parser parser = { config, label };
	AUTO_INI struct ini ini = { 0 };

	if (ini_read(&ini, bytes, len, error) < 0)
		return blame(&parser, ini.number, error);
	FOR_EACH(entry, &ini)
		if (read_entry(&parser, entry, error) < 0)
			return -1;
	if (config_link_stages(config, error) < 0 ||
	    require_run(&config->prepares, "prepare", error) < 0)
		return -1;
	return require_run(&config->stages, "stage", error);
}
