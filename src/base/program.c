#include "base/program.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"

/* The kernel keeps this much of a name. */
#define SHORT_NAME_MAX 15

/* A script is at most the third word: its interpreter may take one option. */
#define SCRIPT_WORDS 3

static char *complete_from_executable(int proc, pid_t pid, const char *start)
{
	AUTO_FREE char *link = xasprintf("%d/exe", pid);
	AUTO_FREE char *path = fd_readlink(proc, link);

	return path && text_after(path_name(path), start) ? xstrdup(path_name(path)) : NULL;
}

static char *complete_from_command_line(int proc, pid_t pid, const char *start)
{
	AUTO_FREE char *path = xasprintf("%d/cmdline", pid);
	AUTO_CLOSE int fd = openat(proc, path, O_RDONLY | O_CLOEXEC);
	char words[PATH_MAX];
	ssize_t len = fd < 0 ? -1 : read(fd, words, sizeof(words) - 1);
	const char *word = words;

	if (len < 0)
		return NULL;
	words[len] = '\0';
	for (int i = 0; i < SCRIPT_WORDS && word < words + len; i++, word += strlen(word) + 1) {
		const char *name = path_name(word);

		if (text_after(name, start))
			return xstrndup(name, strnlen(name, NAME_MAX));
	}
	return NULL;
}

char *program_complete(int proc, pid_t pid, const char *start)
{
	if (strlen(start) < SHORT_NAME_MAX && !strchr(start, ' '))
		return xstrdup(start);

	char *name = complete_from_executable(proc, pid, start);

	if (name)
		return name;
	name = complete_from_command_line(proc, pid, start) ?: xstrdup(start);
	/* A process may have put its arguments into its title, as in "npm exec SECRET". */
	name[strcspn(name, " ")] = '\0';
	return name;
}

char *program_name(int proc, pid_t pid)
{
	struct process_info info;

	return process_read(proc, pid, &info) < 0 ? NULL : program_complete(proc, pid, info.name);
}
