/* What socket calls keep in memory, for a task whose pointers take @word bytes. All of it is pure.
 */
#pragma once

#include <stddef.h>
#include <sys/socket.h>

#include "config/host.h"

/* The members of a struct msghdr each take a word. An mmsghdr has the length behind them. */
enum header_word {
	HEADER_NAME,
	HEADER_NAME_LEN,
	HEADER_PARTS,
	HEADER_PART_COUNT,
	HEADER_CONTROL,
	HEADER_CONTROL_LEN,
	HEADER_FLAGS,
	HEADER_SENT,
	HEADER_WORDS
};

uint64_t arguments_word(const uint8_t *bytes, size_t index, size_t word);

/* Where a call is to go. */
struct destination {
	struct host host;
	uint16_t port;
};

/*
 * Reads a socket address as one of @family, which is AF_INET or AF_INET6. Returns false if it is
 * too short for that.
 */
bool arguments_destination(struct destination *to, int family, const void *address, size_t len);

/* Whether a message's control data would choose its packet's way, even past a socket's tie. */
bool arguments_steer(const uint8_t *control, size_t len, size_t word);
