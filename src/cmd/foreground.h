/* One jar in the foreground, from the options to the exit status: `run` and `shell`. */
#pragma once

#include "cmd/options.h"
#include "config/config.h"
#include "outcome/outcome.h"
#include "plan/plan.h"
#include "report/result-file.h"

/* Start from SINGLE_INIT. A step that fails leaves its error in the outcome. */
struct single {
	const struct options *options;
	struct result_file record;
	struct config config;
	struct settings settings;
	struct plan plan;
	struct outcome outcome;
	bool by_hand; /* as in struct invocation */
	bool reported;
};

#define SINGLE_INIT(given)                                     \
	{                                                      \
		.options = (given), .record = RESULT_FILE_INIT \
	}
#define AUTO_SINGLE AUTO(single_clear)

/* Opens the record and reads the config. @stage may be NULL. */
int single_configure(struct single *single, const char *stage);

/* Makes the plan for @argv, and runs it. */
void single_run(struct single *single, char *const *argv);

/* Reports, writes the record, and gives the exit status. It may follow a failure of any step. */
int single_finish(struct single *single);
void single_clear(struct single *single);
