/* gitformat-index(5): versions 2 to 4, split or whole, SHA-1 or SHA-256. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/git/git.h"

#define HEADER_SIZE 12
#define STAT_SIZE 40
#define FLAG_EXTENDED 0x4000
#define PATH_LEN_MAX 65536
/* How the name of the empty blob starts. */
#define EMPTY_SHA1 0xe69de29bb2d1d643
#define EMPTY_SHA256 0x473a0f4c3be8a936

/* A number of @len bytes at @at; bytes past the end are 0. */
static uint64_t number_at(const struct git_index *index, size_t at, size_t len)
{
	uint64_t number = 0;

	for (size_t i = at; i < at + len; i++)
		number = number << 8 | (i < index->size ? index->data[i] : 0);
	return number;
}

void git_index_clear(struct git_index *index)
{
	if (index->mapped)
		munmap((void *)index->data, index->size);
	strv_clear(&index->paths);
	strv_clear(&index->empty);
	*index = (struct git_index){ 0 };
}

void git_index_start(struct git_index *index, const void *data, size_t size, size_t hash_size)
{
	*index = (struct git_index){ data, size, HEADER_SIZE, .hash_size = hash_size };
	index->version = number_at(index, 4, 4);
	if (index->version >= 2 && index->version <= 4 && memcmp(data, "DIRC", 4) == 0)
		index->unread = number_at(index, 8, 4);
}

/* In version 4 a path starts with how many bytes to drop from the end of the one before. */
static size_t read_shared_len(const struct git_index *index, const char *before, size_t *at)
{
	uint64_t byte = number_at(index, (*at)++, 1), drop = byte & 0x7f;

	while ((byte & 0x80) && drop < PATH_LEN_MAX) {
		byte = number_at(index, (*at)++, 1);
		drop = (drop + 1) << 7 | (byte & 0x7f);
	}
	return drop < strlen(before) ? strlen(before) - drop : 0;
}

static const char *last_path(const struct git_index *index)
{
	return index->paths.len ? index->paths.items[index->paths.len - 1] : "";
}

static void read_entry(struct git_index *index)
{
	uint64_t blob = number_at(index, index->at + STAT_SIZE, 8);
	size_t at = index->at + STAT_SIZE + index->hash_size;

	at += number_at(index, at, 2) & FLAG_EXTENDED ? 4 : 2;

	size_t shared = index->version == 4 ? read_shared_len(index, last_path(index), &at) : 0;
	const char *name = at < index->size ? (const char *)index->data + at : NULL;
	size_t len = name ? strnlen(name, index->size - at) : 0;

	if (!name || at + len == index->size || shared + len > PATH_LEN_MAX) {
		index->unread = 0;
		return;
	}

	char *path = xcalloc(shared + len + 1, 1);

	memcpy(mempcpy(path, last_path(index), shared), name, len);
	strv_take(&index->paths, path);
	if (blob == EMPTY_SHA1 || blob == EMPTY_SHA256)
		strv_add(&index->empty, path);
	at += len + 1;
	index->at = index->version == 4 ? at : index->at + (at - index->at + 7) / 8 * 8;
	index->unread--;
}

static void map(struct git_index *index, const char *folder, const char *name, size_t hash_size)
{
	AUTO_FREE char *path = path_join(folder, name);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0 || !S_ISREG(st.st_mode))
		return;

	const void *data = mmap(NULL, st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (data == MAP_FAILED)
		return;
	git_index_start(index, data, st.st_size, hash_size);
	index->mapped = true;
}

/* Where the `link` extension's data starts, or 0. All the entries must have been read. */
static size_t find_link(const struct git_index *index)
{
	for (uint64_t at = index->at; at + 8 + index->hash_size <= index->size;
	     at += 8 + number_at(index, at + 4, 4))
		if (memcmp(index->data + at, "link", 4) == 0)
			return at + 8;
	return 0;
}

/* Empties each of @paths whose bit is set in the EWAH bitmap at @at. */
static void apply_deletions(const struct git_index *index, size_t at, struct strv *paths)
{
	uint64_t end = at + 8 + 8 * number_at(index, at + 4, 4), literals = 0, bit = 0;

	for (at += 8; at < end && at < index->size && bit < paths->len; at += 8) {
		uint64_t word = number_at(index, at, 8);
		uint64_t count = literals ? 64 : 64 * (word >> 1 & UINT32_MAX);

		for (uint64_t i = 0; i < count && bit < paths->len; i++, bit++)
			if (word >> (literals ? i : 0) & 1)
				*paths->items[bit] = '\0';
		literals = literals ? literals - 1 : word >> 33;
	}
}

static void merge_shared(struct git_index *index, const char *folder)
{
	AUTO_GIT_INDEX struct git_index shared = { 0 };
	AUTO_BUF struct buf name = { 0 };

	while (index->unread)
		read_entry(index);

	size_t link = find_link(index);

	if (!link)
		return;
	buf_add_text(&name, "sharedindex.");
	for (size_t i = 0; i < index->hash_size; i++)
		buf_printf(&name, "%02x", index->data[link + i]);
	map(&shared, folder, name.data, index->hash_size);
	while (shared.unread)
		read_entry(&shared);
	if (number_at(index, link - 4, 4) > index->hash_size)
		apply_deletions(index, link + index->hash_size, &shared.paths);
	FOR_EACH(path, &shared.paths)
		strv_add(&index->paths, *path);
	strv_sort(&index->paths);
}

/* The index says so only at its end. */
static bool may_be_split(const char *folder)
{
	AUTO_CLOSEDIR DIR *dir = fd_opendir(AT_FDCWD, folder);

	for (const struct dirent *entry; dir && (entry = fd_readdir(dir));)
		if (text_after(entry->d_name, "sharedindex."))
			return true;
	return false;
}

void git_index_open(struct git_index *index, const char *top)
{
	AUTO_FREE char *folder = git_find_folder(top);
	AUTO_FREE char *common = git_find_common(folder);
	AUTO_FREE char *path = path_join(common, "config");
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	git_config_load(&config, path);

	const char *hash = git_config_get(&config, "extensions", "objectformat") ?: "";

	map(index, folder, "index", streq(hash, "sha256") ? 32 : 20);
	if (index->mapped && may_be_split(folder))
		merge_shared(index, folder);
}

static int compare(const void *path, const void *item)
{
	return strcmp(path, *(char *const *)item);
}

bool git_index_has(struct git_index *index, const char *path)
{
	while (index->unread && strcmp(last_path(index), path) < 0)
		read_entry(index);
	return index->paths.len &&
	       bsearch(path, index->paths.items, index->paths.len, sizeof(char *), compare);
}

static int compare_start(const void *start, const void *item)
{
	return strncmp(start, *(char *const *)item, strlen(start));
}

bool git_index_has_below(struct git_index *index, const char *folder)
{
	AUTO_FREE char *start = xasprintf("%s/", folder);

	/* This reads as far as the first such path. */
	git_index_has(index, start);
	return index->paths.len &&
	       bsearch(start, index->paths.items, index->paths.len, sizeof(char *), compare_start);
}
