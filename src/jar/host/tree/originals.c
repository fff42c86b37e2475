#include "jar/host/tree/originals.h"

#include <sys/param.h>

#include "base/memory.h"
#include "base/path.h"
#include "jar/host/tree/content.h"

#define DIGESTED_MAX (256 << 20)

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
