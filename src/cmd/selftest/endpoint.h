/* Blocking sockets for the mock hosts and the probes. What fails returns -1 and sets errno. */
#pragma once

/*
 * @host is an address, a name, a path, or "@" and an abstract name; @port goes with the first two.
 * A name that does not resolve gives ENOENT. No call on such a socket waits for long.
 */
int endpoint_connect(int type, const char *host, const char *port);

/* A stream socket also listens. */
int endpoint_bind(int type, const char *host, const char *port);

void endpoint_limit_waits(int fd);
