/*
 * Writes the heads that the proxy sends. None is passed on as it came: the target and the framing
 * are written anew from what was checked, so the next server cannot read them another way.
 */
#pragma once

#include "base/buf.h"
#include "plan/doors.h"
#include "proxy/http/head.h"

/* The request for the origin server, or for @upstream unless that is NULL. */
void compose_request(struct buf *out, const struct http_request *request,
		     const struct upstream *upstream);

/* The response for the client. @last announces that the connection ends with it. */
void compose_response(struct buf *out, const struct http_response *response, bool last);

/* A whole reply of the proxy's own, which ends the connection. @bodiless answers a HEAD. */
void compose_reply(struct buf *out, int status, const char *text, bool bodiless);

/* How many more proxies an OPTIONS request may pass (RFC 9110, 7.6.2); -1 for any number. */
int64_t compose_hops_left(const struct http_request *request);
