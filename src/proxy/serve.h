/* The doorman's work: one loop that accepts at every door and carries the connections. */
#pragma once

#include "outcome/traffic.h"
#include "proxy/orders.h"

struct lodge;

/*
 * Takes over the channel to @supervisor and the descriptors of @orders, which must stay in place.
 * A lodge lasts as long as its process. Returns NULL on failure.
 */
struct lodge *lodge_open(const struct door_orders *orders, int supervisor, struct error *error);

/* Serves until the supervisor says to finish, and gives what went through; NULL on failure. */
const struct traffic *lodge_run(struct lodge *lodge, struct error *error);
