/* The company proxy: the one that the caller's environment names, and that ours chains through. */
#pragma once

#include "base/strv.h"
#include "config/host.h"

struct upstream {
	uint16_t port; /* 0 if there is none */
	struct host host;
	char *credentials; /* "user:password" in base64, or NULL */
};

/* All zeroes dials every host directly. */
struct upstreams {
	struct upstream for_http, for_tunnels;
	struct host_patterns direct; /* NO_PROXY */
};

/* Reads [http://][USER[:PASSWORD]@]HOST[:PORT][/]. The error never quotes @url. */
int upstream_parse(struct upstream *upstream, const char *url, struct error *error);

/* Adds the entries of a NO_PROXY list, and skips those that it cannot read. */
void upstreams_exempt(struct upstreams *upstreams, const char *list);

/* Fills @upstreams from this process's environment. */
int upstreams_read(struct upstreams *upstreams, struct error *error);
void upstreams_clear(struct upstreams *upstreams);

/* Overwrites the credentials. */
void upstreams_wipe(const struct upstreams *upstreams);

/* Appends lines for `belljar explain`. */
void upstreams_describe(const struct upstreams *upstreams, struct strv *lines);

/* The proxy that leads to @host, or NULL if it is dialled directly. */
const struct upstream *upstreams_choose(const struct upstreams *upstreams, const struct host *host,
					uint16_t port, bool tunnel);
