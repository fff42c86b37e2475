/* Sockets that the command can fill faster than init reads them. */
#pragma once

#include <stdint.h>

/* Gives the socket as large a buffer as the host allows. Returns -1 and sets errno on failure. */
int overflow_delay(int fd);

/* How many messages found the socket full since the last call, which left its mark in @known. */
uint32_t overflow_count(int fd, uint32_t *known);
