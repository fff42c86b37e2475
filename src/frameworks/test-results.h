/* What came of each test in one run of a command. All of it is pure. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/strv.h"

#define TEST_RESULTS_MAX 1000000
#define TEST_RESULTS_TEXT_MAX (256U << 20)

enum test_state {
	TEST_ABSENT,
	TEST_SKIPPED,
	TEST_PASSED,
	TEST_FAILED,
};

/*
 * A *unit* is what a framework loads as a whole: a file, a package or a test program. It may have
 * an entry of its own, which has its name and no key.
 */
struct test_result {
	size_t call; /* which of the command's calls of a framework ran it */
	char *unit;
	char *name;  /* for the user; it starts with the unit */
	char *key;   /* what selects it, as its framework wants that written; or NULL */
	char *whole; /* the name of the test that it is a subtest of, or NULL */
	size_t twin; /* how many earlier ones have its name */
	enum test_state state;
	uint64_t began, ended; /* by the wall clock, and only roughly */

	struct test_result *last_twin;
};

/* In the order in which they were reported. All zeroes is the empty list. */
struct test_results {
	struct test_result **items;
	size_t len;
	void *by_name; /* a tsearch() tree */
	size_t text_size;
	bool overflowed;	/* past one of the limits */
	struct strv last_lines; /* of the command's output */
};

#define AUTO_TEST_RESULTS AUTO(test_results_clear)

void test_results_clear(struct test_results *results);

/* Appends a copy of @like, and numbers it among its twins. Returns NULL past a limit. */
struct test_result *test_results_add(struct test_results *results, const struct test_result *like);

/* The one with the call, the name and the number of @like; or NULL. */
struct test_result *test_results_find(const struct test_results *results,
				      const struct test_result *like);

/* Its state there. A test that is not listed counts as skipped if its whole unit was. */
enum test_state test_results_state(const struct test_results *results,
				   const struct test_result *like);

bool test_is_unit(const struct test_result *result);

/* The word of `belljar compare`. */
const char *test_state_name(enum test_state state);

void test_results_pack(const struct test_results *results, struct buf *out);
/* Fills the empty @results. Returns -1 if @data is no packed list. */
int test_results_unpack(struct test_results *results, const char *data, size_t len);
