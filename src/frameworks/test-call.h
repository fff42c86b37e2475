/* One call of a framework among the words of a simple command. */
#pragma once

#include "frameworks/framework.h"

/*
 * If the words from @at on start in one of the @ways, as a row writes those, returns the place
 * behind that; else 0. Options in between must take no value.
 */
size_t test_call_match(const struct words *words, size_t at, const char *ways);

/* The framework that is called at @at, or NULL. @end gets the place of its first argument. */
const struct framework *test_call_recognise(const struct words *words, size_t at, size_t *end);

/* Sorts the arguments from @at on into @call, which has its first three members. */
void test_call_parse(struct test_call *call, const struct words *words, size_t at);

/* Appends the call, as it reports to its kit, if any, and as it runs @selection, if any. */
void test_call_compose(struct test_call *call, const struct selection *selection,
		       struct words *out);

void test_call_clear(struct test_call *call);
