#include "cmd/init/manifest.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <regex.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"

#define MANIFEST_SIZE_MAX (4U << 20)
#define FOLDERS_BELOW_MAX 200

bool manifest_exists(int dir, const char *path)
{
	return faccessat(dir, path, F_OK, 0) == 0;
}

bool manifest_has_match(int dir, const char *folder, const char *glob)
{
	AUTO_CLOSEDIR DIR *listing = fd_opendir(dir, folder);

	for (struct dirent *entry; listing && (entry = fd_readdir(listing));)
		if (fnmatch(glob, entry->d_name, 0) == 0)
			return true;
	return false;
}

bool manifest_has_match_below(int dir, const char *glob)
{
	AUTO_STRV struct strv queue = { 0 };

	strv_add(&queue, ".");
	for (size_t i = 0; i < queue.len && i < FOLDERS_BELOW_MAX; i++) {
		AUTO_CLOSEDIR DIR *listing = fd_opendir(dir, queue.items[i]);

		for (struct dirent *entry; listing && (entry = fd_readdir(listing));) {
			if (fnmatch(glob, entry->d_name, 0) == 0)
				return true;
			if (entry->d_type == DT_DIR && *entry->d_name != '.')
				strv_printf(&queue, "%s/%s", queue.items[i], entry->d_name);
		}
	}
	return false;
}

char *manifest_read(int dir, const char *path)
{
	return file_read_text(dir, path, MANIFEST_SIZE_MAX);
}

const char *manifest_find(const char *text, const char *pattern)
{
	regex_t regex;
	regmatch_t match;

	if (!text || regcomp(&regex, pattern, REG_EXTENDED | REG_ICASE | REG_NEWLINE))
		return NULL;

	const char *end = regexec(&regex, text, 1, &match, 0) == 0 ? text + match.rm_eo : NULL;

	regfree(&regex);
	return end;
}

bool manifest_mentions(int dir, const char *path, const char *pattern)
{
	AUTO_FREE char *text = manifest_read(dir, path);

	return manifest_find(text, pattern);
}

void manifest_list(int dir, const char *path, const char *pattern, struct strv *globs)
{
	AUTO_FREE char *text = manifest_read(dir, path);
	const char *start = manifest_find(text, pattern);
	AUTO_FREE char *list = start ? xstrndup(start, strcspn(start, "]")) : NULL;
	char *rest = list;

	for (const char *word; (word = strsep(&rest, " \t\r\n\"',[()"));) {
		if (streq(word, "//") || *word == '#')
			strsep(&rest, "\n");
		else if (*word)
			strv_add(globs, word);
	}
}
