#include "report/advice.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "plan/plan.h"
#include "plan/seal-choice.h"
#include "plan/tools/toolchain.h"

#define ARGUMENTS_MAX 256
#define NAMES_SHOWN 5

/*
 * A command that could not be run
 */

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

		for (const char *word; !sentence && (word = strsep(&rest, " \t\r\n;&|()<>'\""));) {
			AUTO_FREE char *program = *word ? programs_find(plan, word) : NULL;

			if (program)
				sentence = explain_program(plan, program);
		}
	}
	return sentence;
}

/* Says why, and names the --read for a program that is only hidden. */
static void explain_exec(const struct plan *plan, struct outcome *outcome)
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

/*
 * Doors
 */

static void explain_losses(const struct traffic *traffic, struct strv *hints)
{
	size_t shown = 0;

	FOR_EACH(use, traffic) {
		if (!use->lost || shown++ >= NAMES_SHOWN)
			continue;

		AUTO_FREE char *target = host_format(use->host, use->port);

		strv_printf(
			hints,
			"%s: at least %" PRIu64
			" byte%s never reached %s%s; make the command wait for an answer before it exits",
			door_kind_name(use->kind), use->lost, text_plural(use->lost),
			use->kind == DOOR_PUBLISH ? "a client of " : "", target);
	}
}

static void explain_failures(const struct traffic *traffic, struct strv *hints)
{
	size_t shown = 0;

	FOR_EACH(use, traffic) {
		if (!use->failures || shown++ >= NAMES_SHOWN)
			continue;

		AUTO_FREE char *target = use->kind == DOOR_PUBLISH
						 ? xasprintf("port %u in the jar", use->jar_port)
						 : host_format(use->host, use->port);

		strv_printf(hints, "%s: %" PRIu64 " connection%s to %s failed: %s",
			    door_kind_name(use->kind), use->failures, text_plural(use->failures),
			    target, use->cause);
	}
}

/*
 * Files
 */

static void add_flag(struct buf *flags, const struct plan *plan, const char *flag, const char *path)
{
	AUTO_FREE char *word = text_shell_word(path_below(path, plan->base) ?: path);

	buf_printf(flags, " %s %s", flag, word);
}

static void explain_git(const struct plan *plan, struct outcome *outcome)
{
	AUTO_FREE char *folder = path_parent(plan->guard.git_config);
	AUTO_FREE char *logs = path_join(folder, "logs");
	AUTO_BUF struct buf flags = { 0 };

	if (outcome->git_tried_config)
		add_flag(&flags, plan, "--write", plan->guard.git_config);
	/* A reflog that holds a token is a read-only copy too, and stops every commit. */
	FOR_EACH(entry, &plan->withheld)
		if (outcome->git_tried_head && path_below(entry->path, logs))
			add_flag(&flags, plan, "--write", entry->path);
	if (flags.len)
		strv_printf(
			&outcome->hints,
			"some of git's files were read-only; if the command must change them, pass%s",
			flags.data);
}

static void explain_withheld(const struct plan *plan, struct strv *hints)
{
	AUTO_BUF struct buf flags = { 0 };
	size_t count = 0;

	FOR_EACH(entry, &plan->withheld)
		if (entry->whole && path_below(entry->path, plan->workspace) &&
		    ++count <= NAMES_SHOWN)
			add_flag(&flags, plan, "--read", entry->path);
	if (count > NAMES_SHOWN)
		buf_printf(&flags, "; `belljar explain` lists the other %zu", count - NAMES_SHOWN);
	if (count)
		strv_printf(
			hints,
			"the jar left out %s that may hold secrets; if the command needs %s, pass%s",
			count == 1 ? "an untracked file" : "untracked files",
			count == 1 ? "it" : "them", flags.data);
}

static void explain_skips(const struct skips *skips, struct strv *hints)
{
	AUTO_STRV struct strv flags = { 0 };
	AUTO_FREE char *names = strv_join(&skips->variables, ", ");

	FOR_EACH(name, &skips->variables) {
		strv_add(&flags, "--env");
		strv_add(&flags, *name);
	}

	AUTO_FREE char *line = text_shell_line(&flags);

	if (!flags.len)
		return;
	strv_printf(hints, "%d test%s skipped, and the suite asked for %s, which the jar withheld",
		    skips->count, skips->count == 1 ? " was" : "s were", names);
	strv_printf(hints, "if that is why, pass %s; `belljar compare` lists the new skips", line);
}

char *keeps_describe(const struct keeps *keeps)
{
	AUTO_STRV struct strv words = { 0 };
	bool several = false;

	FOR_EACH(keep, keeps) {
		if (keep->matched)
			continue;
		strv_take(&words, text_shell_word(keep->glob));
		several = several || strpbrk(keep->glob, " ,");
	}
	if (!words.len)
		return NULL;

	AUTO_FREE char *list = strv_join(&words, " or ");

	return xasprintf(
		"nothing in the workspace matches keep %s; %s", list,
		several ? "that is one name, so give each of several its own keep"
			: "--record FILE lists what was written, and ././ before a glob says that this is usual");
}

void exposure_list(const struct plan *plan, struct strv *warnings)
{
	gid_t only;
	int groups = getgroups(1, &only);

	FOR_EACH(folder, &plan->skimmed)
		strv_printf(
			warnings,
			"%s is too crowded for a full search for credentials: cover any that lie there with --hide PATH",
			*folder);
	FOR_EACH(variable, &plan->env)
		if (variable_looks_secret(variable->name))
			strv_printf(
				warnings,
				"the variable %s looks like a secret: drop it from the env setting unless the tests need it",
				variable->name);
	if (!plan->caller.shifted && (groups < 0 || (groups == 1 && only != plan->caller.gid)))
		strv_add(
			warnings,
			"the command keeps the rights of your other groups in the folders that are shown: cover what they open with --hide PATH");
}

/*
 * All of a run's advice, in order
 */

static char *describe_notice(const struct notice *notice, const struct plan *plan,
			     const struct outcome *outcome)
{
	AUTO_FREE char *word = text_shell_word(notice->path ?: "");

	switch (notice->kind) {
	case NOTICE_STILL_WORKING:
		return xstrdup(
			"what the command left running was still working, so its output may be incomplete; it may go on for as long as a --timeout allows, such as --timeout 10m");
	case NOTICE_OUTPUT_LOST:
		return xstrdup(
			"the end of the command's output is lost, as nothing read it in time; send it to a file");
	case NOTICE_UNREADABLE:
		return xasprintf(
			"cannot read what the command left in %s; root needs CAP_DAC_OVERRIDE for that; check `ulimit -n` too",
			notice->path);
	case NOTICE_OVERRIDDEN:
		return xasprintf(
			"what the command wrote to %s was thrown away, as the jar did not show the real one (%s); to change that, pass --write %s",
			word, notice->detail, word);
	case NOTICE_LINKS_LEFT:
		return xasprintf(
			"keep left out %" PRIu64
			" link%s that could lead out of the workspace; to keep those too, use --write",
			notice->count, text_plural(notice->count));
	case NOTICE_DISARMED:
		return notice_describe_disarmed(notice, plan);
	case NOTICE_TMPFS_FULL:
		return xstrdup(
			"the jar's tmpfs is full: pass a larger --tmpfs-size, or --cache DIR or --write DIR for large output");
	case NOTICE_DISK_FULL:
		return xstrdup(
			"the disk with belljar's copy of your files is full: set TMPDIR to a folder on a larger one");
	default:
		return discards_describe(&outcome->discards, plan, "pass");
	}
}

void advice_offer_filter(struct error *error)
{
	error_remedy(
		error,
		"pass --seal auto: the filter seal needs no change to the host, and belljar(7) says where it is weaker\n"
		"to have namespaces instead: %s",
		error->remedy);
}

/* Files that could not be copied out afterwards have added lines of their own. */
static void add_remedy(const struct plan *plan, struct outcome *outcome)
{
	AUTO_FREE char *later = TAKE(outcome->error.remedy);
	AUTO(host_policy_clear) struct host_policy host = { 0 };

	if (plan->seal == SEAL_FILTER) {
		outcome->error.remedy = remedy_for_filter(outcome->error.code);
	} else {
		host_probe(&host, plan->settings->proc);
		outcome->error.remedy = remedy_for_step(&host, outcome->step, outcome->error.code);
	}
	if (seal_auto_would_help(plan))
		advice_offer_filter(&outcome->error);
	if (later)
		error_remedy(&outcome->error, "%s\n%s", outcome->error.remedy, later);
}

/* A test that fails only under the filter seal has mostly met one of these. */
static void explain_filter(const struct plan *plan, struct outcome *outcome)
{
	FOR_EACH(fallback, &outcome->fallbacks) {
		if (fallback->kind != FALLBACK_CLOSED && fallback->kind != FALLBACK_STAYS_ROOT &&
		    fallback->kind != FALLBACK_NO_OTHER_USER)
			continue;

		AUTO_FREE char *sentence = fallback_describe(fallback);
		AUTO_FREE char *remedy = remedy_for_fallback(fallback);

		/* The outer jar has that to say. */
		if (!plan->caller.depth)
			strv_printf(&outcome->hints, "%s; %s", sentence, remedy);
	}
}

void advice_add(const struct plan *plan, struct outcome *outcome)
{
	int code = outcome->ended ? process_exit_code(outcome->status) : 0;

	if (outcome->advised)
		return;
	outcome->advised = true;
	if (outcome->needs_remedy)
		add_remedy(plan, outcome);
	explain_skips(&outcome->skips, &outcome->hints);
	explain_losses(&outcome->traffic, &outcome->hints);
	FOR_EACH(notice, &outcome->notices)
		strv_take(&outcome->hints, describe_notice(notice, plan, outcome));
	notices_clear(&outcome->notices);
	notices_clear(&outcome->discards);
	if (code == EXIT_CANNOT_EXECUTE || code == EXIT_NOT_FOUND)
		explain_exec(plan, outcome);
	if (outcome->exit_code)
		explain_failures(&outcome->traffic, &outcome->hints);
	if (outcome->verdict != VERDICT_FAILED)
		return;
	if (plan->guard.git_config)
		explain_git(plan, outcome);
	explain_withheld(plan, &outcome->hints);
	explain_filter(plan, outcome);
}
