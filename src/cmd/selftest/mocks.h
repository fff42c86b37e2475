/* The lab's servers: a web host, an echo, a name server and three agents, in one process. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/*
 * In the lab: returns that process, which listens already and dies with this one. It clears *@ipv6
 * if the host has no sockets of that family.
 */
pid_t mocks_start(bool *ipv6, struct error *error);
void mocks_stop(pid_t pid);
