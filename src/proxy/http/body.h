/* Finds where the body of an HTTP message ends, and changes none of it. All of it is pure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum body_state {
	BODY_COMPLETE,
	BODY_MALFORMED,
	BODY_ENDLESS, /* it ends with the connection */
	BODY_COUNTED,
	/* The parts of the chunked coding (RFC 9112, 7.1), which starts with the first. */
	BODY_CHUNK_START,
	BODY_CHUNK_SIZE,
	BODY_CHUNK_BLANK,
	BODY_CHUNK_EXTENSION,
	BODY_CHUNK_SIZE_LF,
	BODY_CHUNK_DATA,
	BODY_CHUNK_CR,
	BODY_CHUNK_LF,
	BODY_TRAILER_START,
	BODY_TRAILER,
	BODY_TRAILER_LF,
	BODY_LAST_LF,
};

/* All zeroes is no body. */
struct body {
	enum body_state state;
	uint64_t left; /* bytes of the body or the chunk */
};

struct body body_of_length(uint64_t length);

/*
 * Moves on through @len bytes, and returns how many of them belong to the body. That is fewer
 * only if it is now complete or malformed.
 */
size_t body_scan(struct body *body, const char *bytes, size_t len);

/* Whether @c may stand within a line of HTTP. */
bool body_is_text(char c);
