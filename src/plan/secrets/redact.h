/*
 * Text without the secrets in it. Each function is pure, and returns a copy for the caller to
 * free, or NULL if it finds no secret.
 */
#pragma once

#include "base/buf.h"

/* Drops the password of each URL, and the user's name too where that can be a token. */
char *redact_urls(const char *text);

/* Does that, and drops the /t/TOKEN in the URL of a conda channel. */
char *redact_channels(const char *text);

/*
 * Does that, and empties each value whose name suggests a secret. It keeps the syntax of what
 * tools are set up with: INI, TOML, YAML, JSON, XML and lines of shell.
 */
char *redact_settings(const char *text);

/* For a file of unknown meaning: only an unmistakable name counts, and no comment's. */
char *redact_any(const char *text);

/* For a git config. It loses its comments, and each entry that is a secret. */
char *redact_git_config(const char *text);

/* For a file of the index in npm's cache, where each line starts with its own checksum. */
char *redact_npm_index(const char *text);

/* Appends that checksum, SHA-1 (RFC 3174), as 40 hex digits. Nothing here trusts it. */
void sha1_add_hex(struct buf *out, const void *data, size_t len);
