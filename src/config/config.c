#include "config/config.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "config/script.h"
#include "config/typos.h"

static int read_bytes(int fd, const char *path, struct buf *bytes, struct error *error)
{
	if (fd_read_all(fd, CONFIG_SIZE_MAX, bytes) == 0)
		return 0;
	if (errno != EFBIG)
		return error_set(error, errno, "cannot read %s", path);
	error_set(error, 0, "%s is larger than the limit of %u MiB", path, CONFIG_SIZE_MAX >> 20);
	return error_remedy(error, "move long commands to scripts, or split it and use --config");
}

/* The user named @file, and so vouches for it. It may be a pipe. */
static int find_named(struct config *config, const char *cwd, const char *file, struct buf *bytes,
		      struct error *error)
{
	AUTO_CLOSE int fd = open(file, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0)
		return error_set(error, errno, "--config: cannot open %s", file);
	config->path = path_join(cwd, file);

	/* A pipe or /dev/stdin has no folder of its own. */
	bool placed = S_ISREG(st.st_mode) && !streq(file, "/dev/stdin") &&
		      !path_below(config->path, "/dev/fd");
	AUTO_FREE char *folder = placed ? path_parent(config->path) : xstrdup(cwd);

	config->folder = path_resolve(folder, NULL);
	if (!config->folder)
		return error_set(error, errno, "--config: cannot reach %s", folder);
	return read_bytes(fd, file, bytes, error);
}

static bool is_own(const struct stat *st)
{
	return st->st_uid == 0 || st->st_uid == geteuid();
}

static bool is_anybodys(const struct stat *st)
{
	return !S_ISLNK(st->st_mode) && (st->st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH;
}

/*
 * The file can open doors and run commands outside the jar. Whoever works in another user's
 * checkout, as root does in CI, trusts that user's Makefile already; and GitLab makes a whole
 * checkout writable for all. Neither excuses a file that differs from the folders around it.
 */
static int check_trust(const struct config *config, const struct stat *file, struct error *error)
{
	struct stat folder, cwd;

	if (is_own(file) && !is_anybodys(file))
		return 0;
	if (stat(config->folder, &folder) < 0 || stat(".", &cwd) < 0)
		return error_set(error, errno, "cannot examine the folder of %s", config->path);

	if (!is_own(file) && (file->st_uid != folder.st_uid || file->st_uid != cwd.st_uid))
		error_set(error, 0, "%s belongs to another user (uid %u), who may have planted it",
			  config->path, file->st_uid);
	else if (is_anybodys(file) && !(is_anybodys(&folder) && is_anybodys(&cwd)))
		error_set(error, 0, "%s is writable by every user (chmod o-w ends that)",
			  config->path);
	else
		return 0;

	AUTO_FREE char *word = text_shell_word(config->path);

	return error_remedy(error, "pass --config %s to obey it, or --no-config to ignore it",
			    word);
}

/* @entry describes the name itself, which may be a link. */
static int read_found(const struct config *config, const struct stat *entry, struct buf *bytes,
		      struct error *error)
{
	if (check_trust(config, entry, error) < 0)
		return -1;

	AUTO_CLOSE int fd = open(config->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0) {
		error_set(error, errno, "cannot open %s", config->path);
		return error_remedy(error, "repair it, or pass --no-config to ignore it");
	}
	if (!S_ISREG(st.st_mode)) {
		error_set(error, 0, "%s is not a regular file", config->path);
		return error_remedy(error, "remove it, or pass --no-config to ignore it");
	}
	if (check_trust(config, &st, error) < 0)
		return -1;
	return read_bytes(fd, config->path, bytes, error);
}

/* Fills @error if there is no telling: a file that is passed over may be the one that hides. */
static bool has_entry(const char *folder, const char *name, struct stat *st, struct error *error)
{
	AUTO_FREE char *path = path_join(folder, name);

	if (lstat(path, st) == 0)
		return true;
	if (errno != ENOENT && errno != EACCES && errno != ENAMETOOLONG) {
		error_set(error, errno, "cannot look for %s", path);
		error_remedy(error, "run again, or pass --config FILE or --no-config");
	}
	return false;
}

/* Looks from @cwd up to the project's top, and sets nothing if there is no file. */
static int find_upward(struct config *config, const char *cwd, struct buf *bytes,
		       struct error *error)
{
	AUTO_FREE char *folder = xstrdup(cwd);
	AUTO_FREE char *home = path_join("/", getenv("HOME") ?: "");
	struct stat plain, dotted, git;
	bool has_plain, has_dotted;

	for (;;) {
		has_plain = has_entry(folder, CONFIG_NAME, &plain, error);
		has_dotted = has_entry(folder, CONFIG_DOT_NAME, &dotted, error);
		if (error->what)
			return -1;
		if (has_plain || has_dotted)
			break;

		AUTO_FREE char *below = TAKE(folder);

		/* Neither the home nor the root is a project that its subfolders belong to. */
		folder = path_parent(below);
		if (streq(folder, "/") || streq(folder, home) || streq(below, home) ||
		    has_entry(below, ".git", &git, error))
			return error->what ? -1 : 0;
	}
	if (has_plain && has_dotted) {
		error_set(error, 0, "%s holds both " CONFIG_NAME " and " CONFIG_DOT_NAME, folder);
		return error_remedy(error, "remove one, or choose with --config FILE");
	}
	config->path = path_join(folder, has_plain ? CONFIG_NAME : CONFIG_DOT_NAME);
	config->folder = TAKE(folder);
	return read_found(config, has_plain ? &plain : &dotted, bytes, error);
}

int config_load(struct config *config, const char *file, bool none, struct error *error)
{
	AUTO_BUF struct buf bytes = { 0 };

	if (none && file)
		return error_set(error, 0, "--config and --no-config contradict each other");
	if (none)
		return 0;

	AUTO_FREE char *cwd = getcwd(NULL, 0);

	if (!cwd)
		return error_set(error, errno, "cannot find the current folder");
	if (file ? find_named(config, cwd, file, &bytes, error) < 0
		 : find_upward(config, cwd, &bytes, error) < 0)
		return -1;
	if (!config->path)
		return 0;

	const char *label = file ?: path_below(config->path, cwd) ?: config->path;

	if (config_parse(config, label, buf_text(&bytes), bytes.len, error) < 0)
		return -1;
	for (size_t i = 0; i < config->odd_paths.len; i++)
		if (typos_check_path(config->odd_keys.items[i], &config->odd_paths.items[i],
				     config->odd_spellings.items[i], error) < 0)
			return -1;
	return 0;
}

static void section_clear(struct section *section)
{
	free(section->name);
	free(section->origin);
	assignments_clear(&section->settings);
	FOR_EACH(script, &section->run) {
		free(script->text);
		free(script->program);
		strv_clear(&script->origins);
	}
	free(section->run.items);
	values_clear(&section->dir);
	values_clear(&section->needs);
	free(section->earlier.items);
}

static void sections_clear(struct sections *sections)
{
	FOR_EACH(section, sections)
		section_clear(section);
	free(sections->items);
}

void config_clear(struct config *config)
{
	free(config->path);
	free(config->folder);
	section_clear(&config->sandbox);
	sections_clear(&config->prepares);
	sections_clear(&config->stages);
	free(config->by_name);
	free(config->order.items);
	values_clear(&config->odd_paths);
	strv_clear(&config->odd_keys);
	strv_clear(&config->odd_spellings);
	*config = (struct config){ 0 };
}

static const char *after_tilde(const char *text)
{
	return streq(text, "~") ? "" : text_after(text, "~/");
}

bool value_is_relative(const struct value *value)
{
	return *value->text != '/' && !after_tilde(value->text);
}

char *value_to_path(const struct value *value, struct error *error)
{
	const char *in_home = after_tilde(value->text);
	const char *home = getenv("HOME");

	if (!in_home)
		return path_join(value->base ?: "/", value->text);
	if (home && *home == '/')
		return path_join(home, in_home + strspn(in_home, "/"));
	error_set(error, 0, "HOME is not set, so ~ has no meaning");
	error_remedy(error, "write the path in full");
	return NULL;
}

char *config_find_dir(const struct value *dir, struct error *error)
{
	AUTO_FREE char *path = value_to_path(dir, error);
	mode_t type = path ? path_type("/", path) : 0;
	char *real = type == S_IFDIR ? path_resolve(path, NULL) : NULL;

	if (real)
		return real;
	if (path) {
		error_set(error, type && type != S_IFDIR ? ENOTDIR : errno, "cannot start in %s",
			  path);
		error_remedy(
			error,
			"name a folder that exists; a relative path starts at the folder of " CONFIG_NAME);
	}
	value_blame(dir, "dir", error);
	return NULL;
}

int config_require(const struct config *config, struct error *error)
{
	if (config->path)
		return 0;
	error_set(error, 0, "no " CONFIG_NAME " was read, here or up to the project's top");
	return error_remedy(error, "write one with `belljar init`, or name one with --config FILE");
}

int config_settings(const struct config *config, const char *stage,
		    const struct assignments *options, struct settings *settings,
		    struct error *error)
{
	settings->file = config->path;
	settings_apply(settings, &config->sandbox.settings);
	if (stage) {
		const struct section *section = config_stage(config, stage, error);

		if (!section)
			return -1;
		settings_apply(settings, &section->settings);
	}
	settings_apply(settings, options);
	return 0;
}

int config_command(const struct config *config, const char *stage, char *const *args,
		   struct strv *argv, struct error *error)
{
	const struct section *section = config_stage(config, stage, error);

	if (!section)
		return -1;
	/* Without a shell the plan knows the program, and can show it or say why it is missing. */
	if (section->run.len == 1 && script_split(section->run.items[0].text, argv)) {
		strv_add_all(argv, args);
		return 0;
	}
	return script_command(&section->run, args, syntax_ask_shell, argv, error);
}
