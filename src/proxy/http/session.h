/* The HTTP proxy of `allow`. It checks every request, and serves CONNECT and plain http://. */
#pragma once

#include "proxy/link.h"

/* Serves the socket @client, which is connected from @client_port in the jar. */
void session_serve(struct links *links, int client, uint16_t client_port);

/* Answers 503 at once, for a client that there is no room for. The caller closes @client. */
void session_refuse(int client, const char *cause);
