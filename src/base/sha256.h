/*
 * SHA-256, as FIPS 180-4 has it. It only names caches, and finds the virtualenvs that Poetry and
 * pipenv have named by it: too little to make every user's build need a library of digests.
 */
#pragma once

#include <stdint.h>

#define SHA256_SIZE 32

void sha256(const char *text, uint8_t digest[SHA256_SIZE]);
