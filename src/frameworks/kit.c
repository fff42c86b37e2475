#include "frameworks/kit.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/erase.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"

/* TMPDIR comes last, as the jar's user may not be able to enter it. */
static char *make_folder(void)
{
	const char *const places[] = { "/tmp", "/var/tmp", getenv("TMPDIR") };

	for (size_t i = 0; i < ARRAY_SIZE(places) && places[i]; i++) {
		AUTO_FREE char *real = realpath(places[i], NULL);
		AUTO_FREE char *path = real ? path_join(real, "belljar-kit-XXXXXX") : NULL;

		if (path && mkdtemp(path))
			return TAKE(path);
	}
	return NULL;
}

static int fill(const char *folder)
{
	AUTO_CLOSE int dir = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	for (const struct kit_file *file = kit_files; file->name; file++)
		if (file_create(dir, file->name, file->text, 0644) < 0 ||
		    fchmodat(dir, file->name, 0644, 0) < 0)
			return -1;
	return fchmod(dir, 0755);
}

char *kit_make(struct error *error)
{
	char *folder = make_folder();

	if (folder && fill(folder) == 0)
		return folder;
	error_set(error, errno, "cannot write the test framework's reporter to a temporary folder");
	error_remedy(error, "make room in /tmp, or set TMPDIR to a folder that you can write to");
	kit_remove(&folder);
	return NULL;
}

void kit_remove(char **folder)
{
	if (*folder)
		erase_folder(AT_FDCWD, *folder, geteuid());
	free(TAKE(*folder));
}
