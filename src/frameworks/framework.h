/* The test frameworks that belljar knows: how each is called, told to select tests, and read. */
#pragma once

#include "frameworks/test-results.h"
#include "frameworks/words.h"

/* A part of a suite. All of it is borrowed. */
struct selection {
	size_t call;
	struct strv units; /* none: those that the command names */
	bool by_key;	   /* of their tests, only those in `keys` run: perhaps none */
	struct strv keys;
	const struct test_results *known; /* all the tests, from an earlier run */
	/* The selection is of one unit, whose test program an earlier jar has handed on. */
	bool is_built;
};

/* One call of a framework. A framework's own functions change the last three. */
struct test_call {
	const struct framework *framework;
	const char *kit; /* the folder of frameworks/kit.h; NULL for a command that a user runs */
	const char *cwd;
	struct words head; /* the program, and its subcommand */
	struct words options, operands;
	struct words tail; /* what it hands on to the test program */
};

struct result_reader;

/* A list holds globs with spaces between. */
struct framework {
	const char *name;
	const char *calls;    /* each way to start it: a list of words, and commas between ways */
	const char *sign;     /* an option that has to be there too */
	const char *valued;   /* the options that take the next word */
	const char *handover; /* the word before the tail */
	const char *report;   /* the options that make it report each test; KIT is that folder */
	const char *rivals;   /* those that would undo this, or end the run early */
	const char *filters;  /* those that select by name */

	void (*select)(struct test_call *call, const struct selection *selection);
	/* Takes a line of its output. NULL if the kit has a reporter for it. */
	void (*read)(struct result_reader *reader, char *line);

	/* Comes after the last line, for each result. It may be NULL. */
	void (*finish)(const struct result_reader *reader, struct test_result *result);

	/* If subtests can be selected: what follows a test's key to select none of them. */
	const char *no_subtest;
	const char *before_tests;  /* what a unit does even if none of its tests runs */
	bool has_plugins;	   /* whose options no list has */
	bool starts_for_each_test; /* and so repeats `before_tests` */
	bool one_unit_at_a_time;
};

/* Ends in a row without a name. */
extern const struct framework frameworks[];

/* Their names, for a message. The caller frees it. */
char *frameworks_list(void);

/* Removes the options in @list from @words, along with their values. */
void options_drop(struct words *words, const char *list);

/* A regular expression for exactly @text. The caller frees it. */
char *pattern_escape(const char *text);

/* One for any of @keys, each of which is one already. The caller frees it. */
char *pattern_join(const struct strv *keys);

/* The functions in the rows. */
void pytest_select(struct test_call *call, const struct selection *selection);
void node_select(struct test_call *call, const struct selection *selection);
void jest_select(struct test_call *call, const struct selection *selection);
void vitest_select(struct test_call *call, const struct selection *selection);
void mocha_select(struct test_call *call, const struct selection *selection);
void go_select(struct test_call *call, const struct selection *selection);
void go_read(struct result_reader *reader, char *line);
void go_finish(const struct result_reader *reader, struct test_result *result);
void cargo_select(struct test_call *call, const struct selection *selection);
void cargo_read(struct result_reader *reader, char *line);
void nextest_select(struct test_call *call, const struct selection *selection);
void nextest_read(struct result_reader *reader, char *line);
void ctest_select(struct test_call *call, const struct selection *selection);
void ctest_read(struct result_reader *reader, char *line);
void meson_select(struct test_call *call, const struct selection *selection);
void meson_read(struct result_reader *reader, char *line);
