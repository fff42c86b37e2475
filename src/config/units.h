/* Durations and sizes as people write them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* "90", "1.5s", "500ms", "10m", "2h" or "1h30m", in nanoseconds. */
int units_duration(const char *text, uint64_t *nanoseconds, struct error *error);

/* "512M", "1.5G" or "2GiB", in bytes; the units are powers of 1024. At least 1M. */
int units_size(const char *text, uint64_t *bytes, struct error *error);
