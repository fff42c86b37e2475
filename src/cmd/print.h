/* Output that was asked for. */
#pragma once

#include "base/buf.h"

/* Writes @text to standard output. Returns 0, or says why not and returns EXIT_BELLJAR. */
int output_print(const struct buf *text);
