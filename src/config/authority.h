/* The part of a URL between "//" and the path: [USER[:PASSWORD]@]HOST[:PORT]. All of it is pure. */
#pragma once

#include "config/host.h"

struct authority {
	struct host host;
	uint16_t port;	 /* 0 if none was given */
	size_t user_len; /* of what stands before the "@", at the start of the text */
};

bool authority_parse(struct authority *authority, const char *text, size_t len);

/* Undoes percent-encoding. Writes at most @len bytes to @out, and returns how many. */
size_t percent_decode(char *out, const char *text, size_t len);

/* The value of a hexadecimal digit, or -1. */
int hex_digit(char c);
