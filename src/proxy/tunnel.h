/* Carries bytes both ways, and with them a half-close or a reset, as one TCP connection would. */
#pragma once

#include "proxy/link.h"

/* Makes a tunnel of a link that has its server. The client gets @greeting first, unless NULL. */
void tunnel_begin(struct link *link, struct buf *greeting);

/* Serves @client of a forwarded or a published port: a tunnel to @host, or else a reset. */
void tunnel_serve(struct links *links, int client, struct door_use *use, const struct host *host);
