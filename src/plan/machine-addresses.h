/* The addresses of the machine, for what shares its network: the filter seal and its selftest. */
#pragma once

#include "config/host.h"

#define LOOPBACK_TEXT_SIZE sizeof("127.255.255.255")

/* Those of the interfaces that have all of the IFF_ @flags. The caller frees the items. */
struct host_list machine_list_addresses(unsigned int flags);

/*
 * A random address on loopback, so that runs side by side do not meet. It is not in 127.0.0.0/16,
 * where real servers and resolvers are. Else -1 and errno.
 */
int machine_choose_loopback(char text[LOOPBACK_TEXT_SIZE]);
