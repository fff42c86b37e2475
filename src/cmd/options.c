#include "cmd/options.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/text.h"
#include "cmd/subcommand.h"
#include "plan/env.h"

#define JOBS_MAX 256
/* For why: the runs of the normal jar, and one of the open one. */
#define TRIALS_MIN 4
#define TRIALS_MAX 10000
#define HIDDEN_MAX (4 << 20)

#define AT(member) offsetof(struct options, member)

/* clang-format off */
const struct option_row options_table[] = {
	{ "config", "FILE", "read this file in place of belljar.ini", AT(config) },
	{ "no-config", NULL, "read no belljar.ini", AT(no_config) },
	{ "options-fd", "N", "read more options from a descriptor, out of sight of ps",
	  AT(options_fd) },
	{ "record", "FILE", "write what happened as JSON", AT(record) },
	{ "quiet", NULL, "say only what decides the exit status", AT(quiet) },
	{ "shell-on-failure", NULL, "open a shell in the jar that failed", AT(shell_on_failure) },
	{ "watch", NULL, "run again, in a fresh jar, when the workspace changes", AT(watch) },
	{ "blame", NULL, "after a network attempt, find the test that made it", AT(blame) },
	{ "stage", "NAME", "give the command the settings and the folder of this stage", AT(stage) },
	{ "json", NULL, "print JSON", AT(json) },
	{ "all", NULL, "run every stage", AT(all) },
	{ "list", NULL, "list the stages, and run none", AT(list) },
	{ "jobs", "N", "run this many jars side by side", AT(jobs) },
	{ "shard", "I/N", "take share I of N of the stages", AT(shard) },
	{ "junit", "FILE", "write a JUnit XML report", AT(junit) },
	{ "keep-going", NULL, "go on after a stage has failed", AT(keep_going) },
	{ "max-trials", "N", "give up after this many runs", AT(max_trials) },
	{ "help", NULL, "print this help", AT(help) },
	{ "version", NULL, "print the version", AT(version) },
	{ NULL },
};
/* clang-format on */

struct option_parser {
	struct options *options;
	const struct subcommand *subcommand;
	char **next;
	char *cwd;
};

static const struct option_row *find_row(const char *name)
{
	for (const struct option_row *row = options_table; row->name; row++)
		if (streq(row->name, name))
			return row;
	return NULL;
}

static int refuse_unknown(const struct option_parser *parser, const char *word, struct error *error)
{
	const struct subcommand *subcommand = parser->subcommand;
	AUTO_STRV struct strv known = { 0 };

	for (const struct option_row *row = options_table; row->name; row++)
		if (subcommand_takes(subcommand, row->name))
			strv_add(&known, row->name);
	for (const struct setting *setting = settings_table; setting->name; setting++)
		if (subcommand_takes(subcommand, setting->name))
			strv_add(&known, setting->name);

	const char *name = word + strspn(word, "-");
	const char *nearest = text_nearest(name, (const char *const *)known.items);

	if (text_after(word, "--") && (find_row(name) || setting_find(name)))
		error_set(error, 0, "`belljar %s` takes no %s", subcommand->name, word);
	else
		error_set(error, 0, "unknown option %s", word);
	if (nearest)
		return error_remedy(error, "did you mean --%s?", nearest);
	return error_remedy(error,
			    "`belljar %s --help` lists the options; a command's own go after --",
			    subcommand->name);
}

static const char *take_value(struct option_parser *parser, const char *flag, const char *argument,
			      struct error *error)
{
	if (*parser->next && !streq(*parser->next, "--"))
		return *parser->next++;
	error_set(error, 0, "%s needs a value", flag);
	error_remedy(error, "write %s %s", flag, argument);
	return NULL;
}

static int parse_option(struct option_parser *parser, const char *word, struct error *error)
{
	AUTO_FREE char *flag = xstrndup(word, strcspn(word, "="));
	const char *name = streq(flag, "-h") ? "help" : text_after(flag, "--") ?: "";
	const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
	const struct setting *setting = setting_find(name);
	const struct option_row *row = find_row(name);

	if ((!setting && !row) || !subcommand_takes(parser->subcommand, name))
		return refuse_unknown(parser, flag, error);

	const char *argument = setting ? setting->argument : row->argument;

	if (!argument && value) {
		error_set(error, 0, "%s takes no value", flag);
		return error_remedy(error, "write %s alone", flag);
	}
	if (argument && !value && !(value = take_value(parser, flag, argument, error)))
		return -1;
	if (setting)
		return assignments_add(&parser->options->settings, setting, value, parser->cwd,
				       NULL, error);

	void *member = (char *)parser->options + row->offset;

	if (argument)
		*(const char **)member = value;
	else
		*(bool *)member = true;
	return 0;
}

static int read_hidden(const char *number, struct strv *words, struct error *error)
{
	AUTO_BUF struct buf all = { 0 };
	size_t fd = STDERR_FILENO + 1;

	if (options_read_count("--options-fd", number, fd, INT_MAX, &fd, error) < 0)
		return -1;
	if (fd_read_all((int)fd, HIDDEN_MAX, &all) < 0) {
		error_set(error, errno, "cannot read --options-fd %zu", fd);
		return error_remedy(error, "open it on at most 4 MB of options, as with %zu<FILE",
				    fd);
	}
	close((int)fd);
	if (all.len && all.data[all.len - 1]) {
		error_set(error, 0, "--options-fd %zu: the last word does not end in a NUL", fd);
		return error_remedy(error, "write the options with printf '%%s\\0'");
	}
	for (size_t at = 0; at < all.len; at += strlen(all.data + at) + 1)
		strv_add(words, all.data + at);
	return 0;
}

/* Reads the options behind an --options-fd that was just met, as if they stood in its place. */
static int parse_hidden(const struct option_parser *outer, struct error *error)
{
	struct options *options = outer->options;
	struct option_parser parser = *outer;
	size_t first = options->hidden.len;

	if (read_hidden(TAKE(options->options_fd), &options->hidden, error) < 0)
		return -1;
	if (options->hidden.len == first)
		return 0;
	for (parser.next = options->hidden.items + first; *parser.next;) {
		const char *word = *parser.next++;

		if (!text_after(word, "--") || streq(word, "--") ||
		    text_after(word, "--options-fd")) {
			error_set(error, 0, "--options-fd takes only other options, not %.60s",
				  word);
			return error_remedy(error, "give that on the command line");
		}
		if (parse_option(&parser, word, error) < 0)
			return -1;
	}
	return 0;
}

static bool has_separator(char *const *words)
{
	while (*words && !streq(*words, "--"))
		words++;
	return *words;
}

static bool takes_value(const char *word)
{
	const char *name = text_after(word, "--") ?: "";
	const struct setting *setting = setting_find(name);
	const struct option_row *row = find_row(name);

	return (setting && setting->argument) || (row && row->argument);
}

char **options_first_operand(char **args)
{
	for (; *args && !streq(*args, "--"); args++) {
		if (**args != '-')
			return args;
		if (takes_value(*args) && args[1] && !streq(args[1], "--"))
			args++;
	}
	return NULL;
}

int options_parse(struct options *options, const struct subcommand *subcommand, char **args,
		  struct error *error)
{
	AUTO_FREE char *cwd = getcwd(NULL, 0);
	struct option_parser parser = { options, subcommand, args, cwd };

	/* It goes on after a mistake, so that a later --record still gets to hold the error. */
	while (*parser.next && !streq(*parser.next, "--")) {
		AUTO_ERROR struct error later = { 0 };
		bool is_option = (*parser.next)[0] == '-' && (*parser.next)[1];

		if (!is_option && subcommand->operands == OPERANDS_COMMAND &&
		    !(error->what && has_separator(parser.next)))
			break;

		const char *word = *parser.next++;

		if (is_option)
			parse_option(&parser, word, error->what ? &later : error);
		else
			strv_add(&options->names, word);
		if (options->options_fd)
			parse_hidden(&parser, error->what ? &later : error);
	}
	if (*parser.next)
		strv_add_all(&options->command, parser.next + streq(*parser.next, "--"));
	if (!error->what && subcommand->operands == OPERANDS_NONE &&
	    (options->names.len || options->command.len)) {
		error_set(error, 0, "`belljar %s` takes no argument", subcommand->name);
		error_remedy(error, "write: belljar %s %s", subcommand->name, subcommand->usage);
	}
	return error->what ? -1 : 0;
}

void options_clear(struct options *options)
{
	assignments_clear(&options->settings);
	strv_clear(&options->hidden);
	strv_clear(&options->names);
	strv_clear(&options->command);
}

int options_read_count(const char *option, const char *text, size_t min, size_t max, size_t *count,
		       struct error *error)
{
	uint64_t number = *count;

	if (text && (!text_to_number(text, max, &number) || number < min)) {
		error_set(error, 0, "%s %.60s: not a number from %zu to %zu", option, text, min,
			  max);
		return error_remedy(error, "write it like %s %zu", option, 2 * *count);
	}
	*count = number;
	return 0;
}

int options_read_jobs(const struct options *options, size_t *jobs, struct error *error)
{
	return options_read_count("--jobs", options->jobs, 1, JOBS_MAX, jobs, error);
}

int options_read_max_trials(const struct options *options, size_t *trials, struct error *error)
{
	return options_read_count("--max-trials", options->max_trials, TRIALS_MIN, TRIALS_MAX,
				  trials, error);
}

static void add_option(struct strv *words, const char *name, const char *value)
{
	strv_printf(words, "--%s", name);
	strv_add(words, value);
}

char *options_respell(const struct options *options, const char *subcommand, const char *stage)
{
	AUTO_STRV struct strv words = { 0 };

	strv_add_all(&words, (char *[]){ (char *)"belljar", (char *)subcommand, NULL });
	if (options->config)
		add_option(&words, "config", options->config);
	if (options->no_config)
		strv_add(&words, "--no-config");
	if (stage)
		add_option(&words, "stage", stage);
	FOR_EACH(given, &options->settings) {
		const char *name = given->setting->name, *text = given->value.text;
		AUTO_FREE char *variable = xstrndup(text, strcspn(text, "="));
		/* The line goes into logs. Without its value, the variable comes from the shell. */
		bool is_secret = streq(name, "env") &&
				 (options->hidden.len || variable_looks_secret(variable) ||
				  value_looks_secret(text));

		add_option(&words, name, is_secret ? variable : text);
	}
	return text_shell_line(&words);
}
