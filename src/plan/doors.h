/* The doors that a run opens: `allow`, `forward` and `publish`. See belljar-doors(7). */
#pragma once

#include "base/strv.h"
#include "config/settings.h"
#include "plan/env.h"
#include "plan/forwards.h"
#include "plan/machine-addresses.h"

/* Above the kernel's ephemeral range, and far from the ports that suites like to use. */
#define PROXY_PORT 61386

/* The company proxy: the one that the caller's environment names, and that ours chains through. */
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

/* All zeroes is a jar without doors. */
struct doors {
	/*
	 * Under the filter seal; set it first. The forwards are then `direct`, and take no proxy.
	 * Nor does a port that is published as itself, which is left out.
	 */
	bool shares_loopback;
	struct forwards direct;

	struct host_patterns allow;
	struct forwards forwards;
	struct {
		struct publication *items;
		size_t len;
	} publications;
	char proxy_address[LOOPBACK_TEXT_SIZE];
	uint16_t proxy_port; /* 0 without `allow` */
	struct upstreams upstreams;
	char *kept_name; /* one more name of the jar itself, or NULL */
};

/*
 * Fills @doors from @settings and this process's proxy variables, and adds to @env what makes
 * clients use belljar's proxy. Call it after the defaults, and before the user's `env` settings.
 */
int doors_plan(struct doors *doors, const struct settings *settings, struct env *env,
	       struct error *error);
void doors_clear(struct doors *doors);

/* Makes @name, which may be empty, mean the jar itself, unless a `forward` has taken it. */
void doors_keep_name(struct doors *doors, const char *name);

/*
 * Call it after the user's `env` settings. A proxy variable that was only passed on would lead
 * nowhere, and might hold a password, so it gets our value back. Java's options are joined.
 */
void doors_mend_env(const struct doors *doors, struct env *env);

bool doors_any(const struct doors *doors);

/* The forwards that the user asked for, whether they take the proxy or are direct. */
const struct forwards *doors_forwards(const struct doors *doors);

/* Appends a line for each door, for `belljar explain`. None holds a password. */
void doors_describe(const struct doors *doors, struct strv *lines);

/* Wipes the company proxy's password from this process's copy of the plan. */
void doors_forget_secrets(const struct doors *doors);

/*
 * Whether @host means the jar itself to a program in it. If so, @inside gets the address to
 * dial there, or "localhost" for both loopback addresses.
 */
bool host_find_in_jar(const struct host *host, struct host *inside);

/* The same, with the kept name too. */
bool doors_find_in_jar(const struct doors *doors, const struct host *host, struct host *inside);
/* Whether the host's resolver may listen there, on a loopback that the jar shares. */
bool doors_keep_closed(const struct doors *doors, const struct host *inside, uint16_t port);

/* Whether `publish` leads to @jar_port. */
bool doors_publish(const struct doors *doors, uint16_t jar_port);

/* Whether `allow` names @host, in any spelling, with @port. */
bool doors_allow(const struct doors *doors, const char *host, int port);

/*
 * If a blocked TCP connection was for a host that `allow` names, its client ignored the proxy.
 * Then this gives a value for --forward that would serve such a client, to be freed; else NULL.
 */
char *doors_bypassed(const struct doors *doors, const char *host, int port);

/* Reads [http://][USER[:PASSWORD]@]HOST[:PORT][/]. The error never quotes @url. */
int upstream_parse(struct upstream *upstream, const char *url, struct error *error);

/* Adds the entries of a NO_PROXY list, and skips those that it cannot read. */
void upstreams_exempt(struct upstreams *upstreams, const char *list);
void upstreams_clear(struct upstreams *upstreams);

/* The proxy that leads to @host, or NULL if it is dialled directly. */
const struct upstream *upstreams_choose(const struct upstreams *upstreams, const struct host *host,
					uint16_t port, bool tunnel);
