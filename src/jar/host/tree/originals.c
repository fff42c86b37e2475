#include "jar/host/tree/originals.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "config/glob.h"
#include "jar/host/tree/tree.h"

#define CHUNK 16384
#define CONTENT_DIGEST_MAX (32 << 20)
#define DIGESTED_MAX (256 << 20)

/*
 * Contents. A hole is never read, so the cost is that of the data.
 */

/* The first chunk from @offset on that is not all hole; @size if there is none. */
static off_t skip_hole(int fd, off_t offset, off_t size)
{
	off_t data = size - offset > CHUNK ? lseek(fd, offset, SEEK_DATA) : offset;

	if (data < 0)
		return errno == ENXIO ? size : offset;
	return data - data % CHUNK;
}

bool content_equal(int a, int b, off_t size)
{
	char from_a[CHUNK], from_b[CHUNK];

	for (off_t at = 0; at < size; at += CHUNK) {
		off_t in_a = skip_hole(a, at, size), in_b = skip_hole(b, at, size);

		at = MIN(in_a, in_b);

		ssize_t len = MIN(size - at, CHUNK);

		if (len > 0 &&
		    (pread(a, from_a, len, at) != len || pread(b, from_b, len, at) != len ||
		     memcmp(from_a, from_b, len) != 0))
			return false;
	}
	return true;
}

/* Each step can be undone, so two inputs that differ in one word never agree. */
static uint64_t mix(uint64_t sum, uint64_t word)
{
	sum = (sum ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	sum = (sum ^ sum >> 32) * UINT64_C(0xd6e8feb86659fd93);
	return sum ^ sum >> 29;
}

/* Zeroes add nothing, so that a hole and the zeroes that it stands for agree. */
static uint64_t add_bytes(uint64_t sum, const char *bytes, size_t len, off_t offset)
{
	for (size_t i = 0; i < len; i += sizeof(sum)) {
		uint64_t word = 0;

		if (len - i >= sizeof(word))
			memcpy(&word, bytes + i, sizeof(word));
		else
			memcpy(&word, bytes + i, len - i);
		if (word)
			sum = mix(sum, word) + offset + i;
	}
	return sum;
}

uint64_t content_digest(int fd, const struct stat *st)
{
	AUTO_FREE char *target = S_ISLNK(st->st_mode) ? fd_readlink(fd, "") : NULL;
	uint64_t sum = mix(st->st_mode, st->st_size);
	char chunk[CHUNK];

	if (!S_ISREG(st->st_mode))
		return target ? add_bytes(sum, target, strlen(target), 0) : 0;
	for (off_t at = 0, taken = 0; (at = skip_hole(fd, at, st->st_size)) < st->st_size;
	     at += CHUNK, taken += CHUNK) {
		ssize_t len = MIN(st->st_size - at, CHUNK);

		if (taken >= CONTENT_DIGEST_MAX || pread(fd, chunk, len, at) != len)
			return 0;
		sum = add_bytes(sum, chunk, len, at);
	}
	return sum;
}

/*
 * The list
 */

static int64_t nanoseconds(struct timespec time)
{
	return (int64_t)(time.tv_sec * SECOND + time.tv_nsec);
}

struct stamp stamp_of(const struct stat *st)
{
	return (struct stamp){ st->st_ino, st->st_size, st->st_mode, nanoseconds(st->st_mtim),
			       nanoseconds(st->st_ctim) };
}

bool stamp_matches(const struct stamp *stamp, const struct stat *st)
{
	const struct stamp now = stamp_of(st);

	return stamp->inode == now.inode && stamp->size == now.size && stamp->mode == now.mode &&
	       stamp->mtime == now.mtime && (!stamp->ctime || stamp->ctime == now.ctime);
}

struct original originals_describe(struct originals *originals, const char *path, int fd,
				   const struct stat *st)
{
	struct original original = { xstrdup(path), stamp_of(st) };
	/* Some file systems count in whole seconds, FAT in pairs of them. */
	int64_t tick = st->st_ctim.tv_nsec ? CLOCK_TICK_MAX : (int64_t)(2 * SECOND);
	int64_t data = MIN(st->st_size, st->st_blocks * 512);

	original.recent = MAX(original.host.mtime, original.host.ctime) >=
			  (int64_t)clock_read(CLOCK_REALTIME) - tick;
	if (st->st_nlink > 1)
		original.host.ctime = 0;
	if (fd >= 0 && data <= CONTENT_DIGEST_MAX && originals->digested + data <= DIGESTED_MAX) {
		originals->digested += data;
		original.digest = content_digest(fd, st);
	}
	return original;
}

/* A path is the first member of an original, so either may be a key. */
static int compare(const void *a, const void *b)
{
	return path_compare(*(char *const *)a, *(char *const *)b);
}

void originals_sort(struct originals *originals)
{
	if (originals->len)
		qsort(originals->items, originals->len, sizeof(struct original), compare);
}

const struct original *originals_find(const struct originals *originals, const char *path)
{
	if (!originals->len)
		return NULL;
	return bsearch(&path, originals->items, originals->len, sizeof(struct original), compare);
}

void originals_clear(struct originals *originals)
{
	FOR_EACH(original, originals)
		free(original->path);
	free(originals->items);
}

/*
 * The host's files that `keep` may overwrite
 */

/* Adds to @pending those entries of the workspace's @path that @globs match or lead through. */
static int list(const struct plan *plan, int host, const struct strv *globs, const char *path,
		struct strv *pending)
{
	AUTO_FREE char *full = path_join(plan->workspace, path);
	AUTO_CLOSE int fd = fd_open_below(host, full, O_PATH | O_DIRECTORY);
	AUTO_CLOSEDIR DIR *dir = fd < 0 ? NULL : fd_opendir(fd, ".");

	for (const struct dirent *entry; dir && (entry = fd_readdir(dir));) {
		AUTO_FREE char *child = path_join(path, entry->d_name);
		bool folder = entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN;

		if (folder ? globs_reach(globs, child) : globs_match(globs, child))
			strv_take(pending, TAKE(child));
	}
	return errno ? -1 : 0;
}

static int note(struct tree *tree, const char *path)
{
	struct originals *originals = &tree->originals;
	struct stat st;

	if (tree_is_covered(tree, path) || tree_override(tree, path))
		return 0;
	if (tree_stat_on_host(tree, path, &st) < 0)
		return -1;
	if (!st.st_mode)
		return 0;

	AUTO_CLOSE int fd = S_ISDIR(st.st_mode) ? -1 : tree_open_on_host(tree, path, &st);
	struct original *original = LIST_ADD(originals);

	*original = originals_describe(originals, path, fd, &st);
	if (originals->has_thread && fd >= 0 &&
	    (fstat(fd, &st) < 0 || stamp_of(&st).ctime > tree->made)) {
		original->late = true;
		original->digest = 0;
	}
	if (!S_ISDIR(st.st_mode))
		return 0;
	return list(tree->plan, tree->host, &tree->plan->keep, path, &originals->pending);
}

static void note_until(struct tree *tree, uint64_t deadline)
{
	struct originals *originals = &tree->originals;

	while (originals->pending.len && !originals->stopped && clock_now() < deadline) {
		AUTO_FREE char *path = originals->pending.items[--originals->pending.len];

		if (note(tree, path) < 0)
			originals->whole = false;
	}
}

static void *note_the_rest(void *tree)
{
	note_until(tree, UINT64_MAX);
	return NULL;
}

void originals_start_noting(struct tree *tree)
{
	struct originals *originals = &tree->originals;

	originals->whole = true;
	strv_add(&originals->pending, "");
	/* After a tick, a file's ctime tells whether it has changed since the tree was made. */
	note_until(tree, clock_now() + CLOCK_TICK_MAX);
	originals->has_thread = originals->pending.len;
	if (originals->has_thread && pthread_create(&originals->thread, NULL, note_the_rest, tree))
		originals->has_thread = false;
}

void originals_stop_noting(struct tree *tree)
{
	struct originals *originals = &tree->originals;

	originals->stopped = true;
	if (originals->has_thread)
		pthread_join(originals->thread, NULL);
	originals->has_thread = false;
	if (!originals->pending.items)
		return;
	originals->whole = originals->whole && !originals->pending.len;
	strv_clear(&originals->pending);
	originals_sort(originals);
}

bool originals_host_has_match(const struct plan *plan, int host, char *glob)
{
	const struct strv globs = { &glob, 1 };
	AUTO_STRV struct strv pending = { 0 };

	list(plan, host, &globs, "", &pending);
	while (pending.len) {
		AUTO_FREE char *path = pending.items[--pending.len];

		if (globs_match(&globs, path))
			return true;
		list(plan, host, &globs, path, &pending);
	}
	return false;
}
