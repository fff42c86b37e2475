#include "report/hints.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "jar/host/tree/named-paths.h"

#include "plan/tools/programs.h"

#define ARGUMENTS_MAX 256

/* The dynamic loader that a native program names, or NULL. */
static char *find_loader(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	ElfW(Ehdr) file;
	ElfW(Phdr) segment;

	if (pread(fd, &file, sizeof(file), 0) != sizeof(file) ||
	    memcmp(file.e_ident, ELFMAG, SELFMAG) != 0)
		return NULL;
	for (size_t i = 0; i < file.e_phnum; i++) {
		if (pread(fd, &segment, sizeof(segment),
			  (off_t)(file.e_phoff + i * sizeof(segment))) != sizeof(segment))
			break;
		if (segment.p_type != PT_INTERP || segment.p_filesz > PATH_MAX)
			continue;

		AUTO_FREE char *loader = xcalloc(segment.p_filesz + 1, 1);

		return pread(fd, loader, segment.p_filesz, (off_t)segment.p_offset) < 0
			       ? NULL
			       : TAKE(loader);
	}
	return NULL;
}

/* A sentence if @path is a program that the host has and the jar does not show; else NULL. */
static char *explain_if_hidden(const struct plan *plan, const char *path)
{
	AUTO_FREE char *full = path_join(plan->cwd, path);
	AUTO_STRV struct strv route = { 0 };
	char *real = path_resolve(full, &route);

	if (!real)
		return NULL;
	strv_take(&route, real);
	if (path_type("/", real) != S_IFREG || access(real, X_OK) < 0)
		return NULL;

	const struct mount *holder = mounts_holder(&plan->mounts, real);

	bool shown = true;

	FOR_EACH(step, &route)
		shown = shown && mounts_show(&plan->mounts, *step);
	if (shown)
		return NULL;

	AUTO_FREE char *word = text_shell_word(full);

	if (holder && holder->kind == MOUNT_HIDE && holder->rank == RANK_USER)
		return xasprintf("%s is covered by the hide setting: drop that, or pass --read %s",
				 word, word);
	return xasprintf("%s exists, but the jar does not show it: pass --read %s", word, word);
}

static char *explain_program(const struct plan *plan, const char *path)
{
	char *sentence = explain_if_hidden(plan, path);

	if (sentence || path_type(plan->cwd, path) != S_IFREG)
		return sentence;

	AUTO_FREE char *full = path_join(plan->cwd, path);
	AUTO_FREE char *interpreter = programs_interpreter(full) ?: find_loader(full);

	return interpreter ? explain_if_hidden(plan, interpreter) : NULL;
}

static char *find_hidden_program(const struct plan *plan)
{
	char *sentence = plan->program ? explain_program(plan, plan->program) : NULL;

	for (size_t i = 1; i < plan->argv.len && i < ARGUMENTS_MAX; i++) {
		AUTO_FREE char *line = xstrdup(plan->argv.items[i]);
		char *rest = line;

		for (const char *word; !sentence && (word = strsep(&rest, SHELL_SEPARATORS));) {
			AUTO_FREE char *program = *word ? programs_find(plan, word) : NULL;

			if (program)
				sentence = explain_program(plan, program);
		}
	}
	return sentence;
}

void hints_explain_exec(const struct plan *plan, struct outcome *outcome)
{
	struct error *error = &outcome->exec_error;
	AUTO_FREE char *hidden = find_hidden_program(plan);

	if (!error->what) {
		if (hidden)
			strv_take(&outcome->hints, TAKE(hidden));
	} else if (hidden) {
		error_remedy(error, "%s", hidden);
	} else if (!plan->program && strchr(plan->argv.items[0], '=')) {
		error_remedy(error, "to set a variable, pass --env NAME=VALUE before the --");
	} else if (!plan->program && strchr(plan->argv.items[0], ' ')) {
		error_remedy(error, "for a line of shell, write: belljar -- sh -c 'LINE'");
	} else if (error->code == ENOENT && plan->program && access(plan->program, X_OK) == 0) {
		error_remedy(
			error,
			"the file exists, but the interpreter that it names does not: check its first line");
	} else if (error->code == ENOENT || error->code == ENOTDIR) {
		error_remedy(error,
			     "check its name and PATH; `belljar --help` lists the subcommands");
	} else {
		error_remedy(error, "check that it is a program, with its run bit set (chmod +x)");
	}
}

void hints_add_full_tmpfs(const struct tree *tree, struct outcome *outcome)
{
	struct statfs fs;

	if (fstatfs(tree->slot, &fs) == 0 && (!fs.f_bavail || !fs.f_ffree))
		strv_add(
			&outcome->hints,
			"the jar's tmpfs is full: pass a larger --tmpfs-size, or --write DIR for large output");
}
