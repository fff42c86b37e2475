#include "cmd/foreground.h"
#include "cmd/subcommand.h"

int cmd_run_refuse(const struct options *options, struct error *error)
{
	AUTO_SINGLE struct single single = SINGLE_INIT(options);
	AUTO_ERROR struct error lesser = { 0 };

	result_file_open(&single.record, "--record", options->record, &lesser);
	outcome_fail(&single.outcome, error);
	return single_finish(&single);
}

int cmd_run(const struct options *options)
{
	AUTO_SINGLE struct single single = SINGLE_INIT(options);
	AUTO_ERROR struct error error = { 0 };

	if (!options->command.len) {
		error_set(&error, 0, "no command to run");
		error_remedy(
			&error,
			"write it after --, as in `belljar -- pytest`; `belljar --help` says more");
		return cmd_run_refuse(options, &error);
	}
	if (single_configure(&single, NULL) == 0)
		single_run(&single, options->command.items);
	return single_finish(&single);
}
