#include "batch/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/fd.h"

struct link {
	off_t next; /* first, so that it can be rewritten alone */
	int stream;
	unsigned int len;
};

/* Not O_TMPFILE, which some file systems lack. */
static int open_nameless(const char *folder)
{
	AUTO_FREE char *path = xasprintf("%s/belljar-XXXXXX", folder);
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd >= 0)
		unlink(path);
	return fd;
}

static int spool_open(struct spool *spool)
{
	/* /var/tmp comes before /tmp, which often lies in memory. */
	const char *const folders[] = { getenv("TMPDIR"), "/var/tmp", "/tmp" };

	for (size_t i = 0; spool->fd < 0 && i < ARRAY_SIZE(folders); i++)
		if (folders[i] && *folders[i])
			spool->fd = open_nameless(folders[i]);
	return spool->fd;
}

/* A regular file moves fewer bytes than asked only at the end of the room, or of its data. */
static int expect(ssize_t moved, size_t wanted, int code)
{
	if (moved >= 0 && (size_t)moved != wanted)
		errno = code;
	return moved >= 0 && (size_t)moved == wanted ? 0 : -1;
}

int spool_add(struct spool *spool, struct spool_chain *chain, const struct spool_piece *piece)
{
	struct link link = { 0, piece->stream, piece->len };
	const struct iovec parts[] = { { &link, sizeof(link) }, { (char *)piece->data, link.len } };
	size_t size = sizeof(link) + link.len;
	off_t at = spool->end;

	if (spool_open(spool) < 0 || expect(pwritev(spool->fd, parts, 2, at), size, ENOSPC) < 0)
		return -1;
	if (!chain->pieces)
		chain->first = at;
	else if (expect(pwrite(spool->fd, &at, sizeof(at), chain->last), sizeof(at), ENOSPC) < 0)
		return -1;
	chain->last = at;
	chain->pieces++;
	spool->pieces++;
	spool->end += (off_t)size;
	return 0;
}

int spool_take(struct spool *spool, struct spool_chain *chain, struct spool_piece *piece)
{
	struct link link;
	off_t data_at = chain->first + (off_t)sizeof(link);

	if (expect(pread(spool->fd, &link, sizeof(link), chain->first), sizeof(link), EIO) < 0 ||
	    expect(pread(spool->fd, piece->data, MIN(link.len, SPOOL_PIECE_MAX), data_at), link.len,
		   EIO) < 0)
		return -1;
	piece->stream = link.stream;
	piece->len = link.len;
	chain->first = link.next;
	chain->pieces--;
	/* Whenever nothing waits, the file starts over. */
	if (!--spool->pieces && ftruncate(spool->fd, 0) == 0)
		spool->end = 0;
	return 0;
}

void spool_close(struct spool *spool)
{
	fd_close(&spool->fd);
}
