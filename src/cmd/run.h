/* The one way from the options, and perhaps a stage's name, to settings, a plan and an outcome. */
#pragma once

#include "cmd/options.h"
#include "config/config.h"
#include "outcome/outcome.h"
#include "plan/plan.h"
#include "report/result-file.h"

/* Start from RUN_INIT. A step that fails leaves its error in the outcome. */
struct run {
	const struct options *options;
	bool by_hand; /* as in struct invocation; the stage then gives its settings alone */
	const char *stage;
	struct result_file record;
	struct config config;
	struct settings settings;
	struct plan plan;
	struct outcome outcome;
	int products; /* for --blame: the file for what the run builds, or 0 */
	pid_t stale;  /* see cmd/stale.h */
	bool reported;
};

#define RUN_INIT(given)                                        \
	{                                                      \
		.options = (given), .record = RESULT_FILE_INIT \
	}
#define AUTO_RUN AUTO(run_clear)

void run_clear(struct run *run);

/* Reads belljar.ini, unless the run has it already, and fills the settings. @stage may be NULL. */
int run_configure(struct run *run, const char *stage);

/* The same for a @subcommand that takes either the name of one stage or a command. */
int run_configure_one(struct run *run, const char *subcommand);

/* Makes the plan. @words are the command, or the arguments for the stage's. */
int run_plan(struct run *run, char *const *words);

/* Plans and runs the jar, unless a step has failed. Either way the outcome is judged. */
void run_jar(struct run *run, char *const *words);

/* Says what there is to say of the outcome, unless that came before a shell. */
void run_report(struct run *run);

/* All of `belljar run`. Returns its exit status. */
int run_command(struct run *run);

/* Makes @folder the current one, also in PWD. */
int enter_folder(const char *folder, struct error *error);

/* Whether --watch has ended the run, which then has nothing to report. */
bool run_is_outdated(const struct options *options, int interrupted);
