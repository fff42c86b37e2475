/* belljar init: writes a first belljar.ini in the current folder. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/say.h"
#include "base/text.h"
#include "cmd/init/starter.h"
#include "cmd/subcommand.h"
#include "config/config.h"

static int refuse(const char *name, struct error *error)
{
	error_set(error, 0, "%s exists already, and stays as it is", name);
	return error_remedy(error, "edit it, or move it away and run `belljar init` again");
}

static int create(const char *text, struct error *error)
{
	struct stat st;

	if (lstat(CONFIG_DOT_NAME, &st) == 0)
		return refuse(CONFIG_DOT_NAME, error);
	/* Whatever the umask: belljar does not obey a file that everybody can write. */
	if (file_create(AT_FDCWD, CONFIG_NAME, text, 0664) == 0)
		return 0;
	if (errno == EEXIST)
		return refuse(CONFIG_NAME, error);

	error_set(error, errno, "cannot write " CONFIG_NAME);
	if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)
		unlink(CONFIG_NAME);
	return error_remedy(error,
			    "run `belljar init` in a project's folder that you can write to");
}

int cmd_init(const struct options *options)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_STRV struct strv stages = { 0 };
	bool has_prepare;
	AUTO_FREE char *text = starter_write(".", &stages, &has_prepare);
	AUTO_FREE char *names = strv_join(&stages, ", ");

	(void)options;
	if (create(text, &error) < 0)
		return say_error(&error);
	if (!stages.len) {
		say("wrote " CONFIG_NAME ", but found no tests that it knows how to run");
		say("fill in its [stage test], then run `belljar stage --all`");
		return 0;
	}
	say("wrote " CONFIG_NAME " with the stage%s %s", text_plural(stages.len), names);
	say("read it, then run %s`belljar stage --all`",
	    has_prepare ? "`belljar prepare` and " : "");
	return 0;
}
