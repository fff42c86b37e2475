/* SHA-256, as FIPS 180-4 has it. It serves to find what other tools have named by it. */
#pragma once

#include <stdint.h>

#define SHA256_SIZE 32

void sha256(const char *text, uint8_t digest[SHA256_SIZE]);
