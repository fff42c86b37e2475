/* A suite as JUnit XML, which CI systems show as a list of tests. */
#pragma once

#include "cmd/stage/suite.h"

/* Appends a document with a test case for each chosen stage, and one for belljar's own failure. */
void junit_render(const struct suite *suite, struct buf *out);
