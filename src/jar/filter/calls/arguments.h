/* What socket calls keep in memory, for a task whose pointers take @word bytes. All of it is pure.
 */
#pragma once

#include <stddef.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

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

/* The name in the address of a Unix socket. */
struct unix_name {
	char text[sizeof(((struct sockaddr_un *)0)->sun_path) + 1];
	bool is_path; /* else it is abstract and written as the kernel lists it, or empty */
};

/* Returns false if the address is too short or too long to be one. */
bool arguments_unix_name(struct unix_name *name, const void *address, size_t len);

/*
 * Reads a line of /proc/net/unix, and points @bound at the name in it. Returns the socket's inode
 * if it can be reached by that name, or else 0.
 */
ino_t arguments_unix_server(char *line, const char **bound);
