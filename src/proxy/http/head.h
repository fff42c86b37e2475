/*
 * Reads the head of an HTTP/1 message (RFC 9112). All of it is pure.
 *
 * No library serves here: http-parser is no longer maintained, and Debian 12 has no C library of
 * its successor llhttp. A proxy also needs less than they do, and must be stricter: whatever two
 * servers might read in two ways is refused.
 */
#pragma once

#include "config/host-port.h"
#include "proxy/http/body.h"

#define HTTP_HEAD_MAX (64 << 10)
#define HTTP_FIELDS_MAX 256

/* Why a message is refused. */
struct http_fault {
	int status; /* 0 if it is not */
	const char *reason;
};

/* Its strings point into the text that was parsed. */
struct http_head {
	int minor; /* of the version: 0 or 1 */
	struct http_field {
		const char *name, *value;
	} items[HTTP_FIELDS_MAX];
	size_t len;
	struct body body; /* what follows the head */
	bool has_length;  /* with `length`, the Content-Length that counts */
	uint64_t length;
	bool last; /* the connection ends with this exchange */
};

struct http_request {
	struct http_head head;
	const char *method;
	bool tunnel;		    /* the method is CONNECT */
	bool upgrade;		    /* it asks to switch protocols */
	bool has_target;	    /* the rest is known, even if the request has a fault */
	struct authority authority; /* as it was written */
	uint16_t port;		    /* the one that is meant */
	const char *path;	    /* with the query; may be empty */
};

struct http_response {
	struct http_head head;
	int status;
	const char *reason;
};

/*
 * How many of the @len bytes at @text belong to the head, up to and with its empty line; 0 if
 * that has not come yet. The first @searched bytes are known to hold no end.
 */
size_t http_head_length(const char *text, size_t len, size_t searched);

/* Whether the first bytes of a request may be HTTP at all, and not TLS or SOCKS, say. */
bool http_may_start_request(char first);

/*
 * Each reads a whole head of @len bytes, and cuts @text into strings. @bodiless says that the
 * response is to a HEAD or a CONNECT.
 */
struct http_fault http_parse_request(struct http_request *request, char *text, size_t len);
struct http_fault http_parse_response(struct http_response *response, char *text, size_t len,
				      bool bodiless);

/* The value of the first field called @name, or NULL. */
const char *http_field(const struct http_head *head, const char *name);

/* Whether a field called @name lists @token. */
bool http_lists(const struct http_head *head, const char *name, const char *token);
