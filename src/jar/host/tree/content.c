#include "jar/host/tree/content.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/fd.h"

#define CHUNK 16384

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
