#include "jar/host/disarm.h"

#include <errno.h>
#include <stdio.h>

#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "plan/git/guard.h"

#define SUFFIX ".from-jar"

static char *find_free_name(const char *path)
{
	char *name = xasprintf("%s" SUFFIX, path);
	struct stat st;

	for (unsigned int i = 2; lstat(name, &st) == 0; i++) {
		free(name);
		name = xasprintf("%s" SUFFIX "-%u", path, i);
	}
	return name;
}

static void set_aside(const struct plan *plan, char *path, struct outcome *outcome)
{
	AUTO_FREE char *name = find_free_name(path);
	AUTO_FREE char *word = text_shell_word(path_below(path, plan->cwd) ?: path);
	AUTO_ERROR struct error error = { 0 };

	if (rename(path, name) < 0) {
		error_set(&error, errno, "cannot disarm the new %s", word);
		error_remedy(&error, "it decides what runs outside the jar: read it, or delete it");
		outcome_fail(outcome, &error);
		return;
	}
	notices_add(&outcome->notices, (struct notice){ NOTICE_DISARMED, path, name });
}

void set_aside_new_commands(const struct plan *plan, struct outcome *outcome)
{
	AUTO_STRV struct strv paths = { 0 };
	AUTO_ERROR struct error error = { 0 };

	if (guard_find_new(plan, &paths, &error) < 0)
		outcome_fail(outcome, &error);
	FOR_EACH(path, &paths)
		set_aside(plan, *path, outcome);
}

void set_aside_and_say(const struct plan *plan)
{
	AUTO_OUTCOME struct outcome outcome = { 0 };

	set_aside_new_commands(plan, &outcome);
	FOR_EACH(notice, &outcome.notices) {
		AUTO_FREE char *line = notice_describe_disarmed(notice, plan);

		say("%s", line);
	}
	if (outcome.error.what)
		say_error(&outcome.error);
}
