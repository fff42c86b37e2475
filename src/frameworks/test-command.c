#include "frameworks/test-command.h"

#include "base/path.h"
#include "base/text.h"
#include "config/script.h"
#include "frameworks/package-script.h"
#include "frameworks/test-call.h"

/* Scripts may call each other in a circle. */
#define DEPTH_MAX 8
#define SCRIPTS_MAX 256

#define SHELLS "sh, bash, dash, zsh, ash"
#define KEYWORDS "exec command time if then elif else while until do ! {"

/* Programs that run the command behind their own options. */
/* clang-format off */
static const struct launcher {
	const char *calls;
	const char *valued; /* the options that take the next word */
	const char *line;   /* the one that takes a line for the shell, in place of a command */
	size_t operands;    /* that come before the command */
} launchers[] = {
	{ SHELLS, "-o", "-c -[!-]*c" },
	{ "env, cross-env", "-u --unset" },
	{ "python, python[23]*, pypy*", "-[WX]" },
	{ "coverage run", "--source --rcfile --omit --include --data-file --concurrency --context" },
	{ "uv run, uvx",
	  "-[pw] --with* --extra --group --no-group --only-group --python --package --project "
	  "--env-file --index* --from --resolution" },
	{ "poetry run, pipenv run, pdm run, hatch run, pixi run, rye run", "-e --environment" },
	{ "conda run, mamba run, micromamba run", "-[np] --name --prefix" },
	{ "npx, npm exec, npm x", "-p --package", "-c --call" },
	{ "pnpm exec, pnpm, yarn exec, yarn run, yarn, bunx, bun x, bun run, corepack" },
	{ "node, nodejs", "-r --require --import --*loader --env-file" },
	{ "nyc, c8", "-[rnxoe] --reporter --include --exclude --extension --lines --branches --functions" },
	{ "dotenv, env-cmd", "-[efvc]" },
	{ "xvfb-run, nice, nohup", "-[nsfe]" },
	{ "timeout", "-[ks]", .operands = 1 },
};
/* clang-format on */

struct rewriter {
	const char *kit;
	const struct selection *selection;
	struct test_calls calls;
	size_t depth, scripts;
	bool in_package; /* its programs are on PATH */
};

static bool rewrite_words(struct rewriter *self, struct words *words, const char *cwd);

static void replace_from(struct words *words, size_t at, const struct words *rest)
{
	struct words all = { 0 };

	words_copy(&all, words, 0, at);
	words_copy(&all, rest, 0, rest->len);
	words_clear(words);
	*words = all;
}

/* The place of the program. */
static size_t skip_prefix(const struct words *words, size_t at)
{
	while (at < words->len && (word_is_assignment(words->items[at].text) ||
				   list_matches(KEYWORDS, words->items[at].text)))
		at++;
	return at;
}

/*
 * Scripts
 */

static void follow_cd(const struct words *words, char **cwd)
{
	size_t at = skip_prefix(words, 0);

	if (words->len != at + 2 || !streq(words->items[at].text, "cd"))
		return;

	AUTO_FREE char *before = *cwd;

	*cwd = path_join(before, words->items[at + 1].text);
}

/* Returns the new text, or NULL if it calls no framework. */
static char *rewrite_script(struct rewriter *self, const char *script, const struct words *args,
			    const char *start)
{
	AUTO(simple_command_clear) struct simple_command command = { 0 };
	AUTO_BUF struct buf out = { 0 };
	AUTO_FREE char *cwd = xstrdup(start);
	size_t copied = 0;

	if (self->depth == DEPTH_MAX || self->scripts++ >= SCRIPTS_MAX)
		return NULL;
	self->depth++;
	while (words_next_command(script, args, &command)) {
		follow_cd(&command.words, &cwd);
		if (!rewrite_words(self, &command.words, cwd))
			continue;
		words_copy(&command.words, &command.redirections, 0, command.redirections.len);

		AUTO_FREE char *line = words_spell(&command.words);

		buf_printf(&out, "%.*s%s", (int)(command.start - copied), script + copied, line);
		copied = command.end;
	}
	self->depth--;
	buf_add_text(&out, script + copied);
	return copied ? buf_take(&out) : NULL;
}

/* The word at @at is a script. Its $0 is at @zero, and its arguments follow that. */
static bool rewrite_line(struct rewriter *self, struct words *words, size_t at, size_t zero,
			 const char *cwd)
{
	AUTO_WORDS struct words args = { 0 };
	struct word *word = &words->items[at];

	words_copy(&args, words, zero + 1, words->len);

	/* What an outer shell expands in it is not known. */
	char *text = word->raw ? NULL : rewrite_script(self, word->text, &args, cwd);

	if (text) {
		free(word->text);
		word->text = text;
	}
	return text;
}

/* Adds what follows the package manager's name. A user is spared quotes within quotes. */
static void add_launch(const struct rewriter *self, const struct package_script *script,
		       const char *text, const char *cwd, struct words *call)
{
	AUTO_WORDS struct words plain = { 0 };
	AUTO_STRV struct strv launcher = { 0 };
	AUTO_FREE char *programs = path_join(cwd, "node_modules/.bin");
	bool is_direct = !self->kit && words_read_plain(text, &plain) &&
			 !strchr(plain.items->text, '/') && path_type(programs, plain.items->text);

	strv_split(&launcher, is_direct ? script->direct : script->launcher, ' ');
	words_add_all(call, launcher.items + 1);
	if (is_direct)
		words_copy(call, &plain, 0, plain.len);
	else
		words_add(call, text);
}

static bool rewrite_package_script(struct rewriter *self, struct words *words, size_t at,
				   const char *cwd)
{
	AUTO(package_script_clear) struct package_script script = { 0 };
	AUTO_WORDS struct words call = { 0 };
	bool was_in_package = self->in_package;

	if (!package_script_find(&script, words, at, cwd))
		return false;
	self->in_package = true;

	AUTO_FREE char *text = rewrite_script(self, script.text, &(struct words){ 0 }, cwd);

	self->in_package = was_in_package;
	if (!text)
		return false;
	if (was_in_package && !at) {
		*LIST_ADD(&call) = (struct word){ xstrdup(text), xasprintf("( %s )", text) };
	} else {
		words_copy(&call, words, at, at + 1);
		add_launch(self, &script, text, cwd, &call);
	}
	replace_from(words, at, &call);
	return true;
}

/*
 * Simple commands
 */

/* The words from @start to @end lead to the framework, and its arguments follow. */
static void rewrite_call(struct rewriter *self, struct test_call *call, struct words *words,
			 size_t start, size_t end)
{
	const struct selection *selection = self->selection;
	AUTO_FREE char *script = xasprintf("%s/call", self->kit ?: "");
	AUTO_FREE char *number = xasprintf("%zu", self->calls.len);
	AUTO_WORDS struct words out = { 0 };

	words_copy(&call->head, words, start, end);
	test_call_parse(call, words, end);
	if (selection && selection->call != self->calls.len) {
		words_add(&out, "true");
	} else {
		if (self->kit)
			words_add_all(&out, (char *[]){ (char *)SYNTAX_SHELL, script, number,
							(char *)call->framework->name, NULL });
		test_call_compose(call, selection, &out);
	}
	*LIST_ADD(&self->calls) = call->framework;
	replace_from(words, start, &out);
}

/* Returns the place of its command, or of its line for the shell. */
static size_t skip_options(const struct launcher *launcher, const struct words *words, size_t at,
			   bool *is_line)
{
	*is_line = false;
	for (; at < words->len && list_matches("-[!m]* -m", words->items[at].text); at++) {
		const char *option = words->items[at].text;

		*is_line = *is_line || list_matches(launcher->line, option);
		at += list_matches(launcher->valued, option) ||
		      (launcher->line && list_matches("-[!-]*o", option));
	}
	return at + launcher->operands;
}

static const struct launcher *find_launcher(const struct words *words, size_t at, size_t *end)
{
	for (size_t i = 0; i < ARRAY_SIZE(launchers); i++)
		if ((*end = test_call_match(words, at, launchers[i].calls)))
			return &launchers[i];
	return NULL;
}

/* Returns whether they call a framework. */
static bool rewrite_words(struct rewriter *self, struct words *words, const char *cwd)
{
	/* The kit's script goes behind what sets variables, and before any other launcher. */
	size_t start = skip_prefix(words, 0), end;

	for (size_t at = start; at < words->len;) {
		AUTO(test_call_clear)
		struct test_call call = { test_call_recognise(words, at, &end), self->kit, cwd };
		bool is_line;

		if (call.framework) {
			rewrite_call(self, &call, words, start, end);
			return true;
		}
		if (rewrite_package_script(self, words, at, cwd))
			return true;

		const struct launcher *launcher = find_launcher(words, at, &end);

		if (!launcher)
			break;
		end = skip_options(launcher, words, end, &is_line);
		if (is_line)
			return end < words->len && rewrite_line(self, words, end, end + 1, cwd);
		at = skip_prefix(words, end);
		start = at > end ? at : start;
	}
	return false;
}

static void rewrite(struct rewriter *self, char *const *argv, const char *cwd, struct words *words)
{
	size_t first, count = script_find_programs(argv, &first);

	words_add_all(words, argv);
	if (!count)
		rewrite_words(self, words, cwd);
	for (size_t i = 0; i < count; i++)
		rewrite_line(self, words, first + i, i + 1 < count ? words->len : first + count,
			     cwd);
}

struct test_calls test_command_find(char *const *argv, const char *cwd)
{
	struct rewriter self = { 0 };
	AUTO_WORDS struct words words = { 0 };

	rewrite(&self, argv, cwd, &words);
	return self.calls;
}

/* A stage's command is a shell, whose script is mostly one call. */
static void unwrap(struct words *words)
{
	AUTO_WORDS struct words call = { 0 };
	const char *script = words->len > 2 && streq(words->items[0].text, SYNTAX_SHELL) &&
					     streq(words->items[1].text, "-ec")
				     ? text_after(words->items[2].text, "exec ")
				     : NULL;

	if (script && words_read_plain(script, &call))
		replace_from(words, 0, &call);
}

void test_command_rewrite(char *const *argv, const char *cwd, const char *kit,
			  const struct selection *selection, struct strv *out)
{
	struct rewriter self = { kit, selection };
	AUTO_WORDS struct words words = { 0 };

	rewrite(&self, argv, cwd, &words);
	if (!kit)
		unwrap(&words);
	words_export(&words, out);
	free(self.calls.items);
}
