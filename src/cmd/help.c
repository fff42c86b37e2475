#include "cmd/help.h"

#include <ctype.h>

#include "cmd/print.h"

#define COLUMN 28

static void add_option(struct buf *out, const char *name, const char *argument, const char *help)
{
	AUTO_FREE char *usage = xasprintf("--%s %s", name, argument ?: "");

	buf_printf(out, "  %-*s%s\n", COLUMN, usage, help);
}

static void add_setting(struct buf *out, const struct setting *setting)
{
	add_option(out, setting->name, setting->argument, setting->help);
	if (!setting->choices)
		return;
	buf_printf(out, "  %*s", COLUMN, "");
	for (const char *const *choice = setting->choices; *choice; choice++) {
		bool first = choice == setting->choices;

		buf_printf(out, "%s%s%s", first ? "" : ", ", *choice,
			   first && !setting_is_list(setting) ? " (default)" : "");
	}
	buf_add_char(out, '\n');
}

static void add_overview(struct buf *out)
{
	buf_add_text(
		out,
		"Usage: belljar [OPTIONS] -- COMMAND [ARG...]\n"
		"       belljar SUBCOMMAND [--help] ...\n\n"
		"Runs a test suite with no network but loopback, no secrets, a fresh home and a\n"
		"throwaway workspace, and names whatever tried to get out.\n\n"
		"Subcommands:\n");
	for (const struct subcommand *each = subcommands; each->name; each++)
		buf_printf(out, "  %-10s%s\n", each->name, each->help);
}

int help_print(const struct subcommand *subcommand, bool overview)
{
	AUTO_BUF struct buf out = { 0 };

	if (overview)
		add_overview(&out);
	else
		buf_printf(&out, "Usage: belljar %s %s\n\n%c%s.\n", subcommand->name,
			   subcommand->usage, toupper(subcommand->help[0]), subcommand->help + 1);
	if (subcommand_takes(subcommand, OPTION_SETTINGS)) {
		buf_add_text(&out, "\nSettings, which are also the keys of belljar.ini:\n");
		for (const struct setting *setting = settings_table; setting->name; setting++)
			if (subcommand_takes_setting(subcommand, setting))
				add_setting(&out, setting);
	}
	buf_add_text(&out, "\nOptions:\n");
	for (const struct option_row *row = options_table; row->name; row++)
		if (subcommand_takes(subcommand, row->set))
			add_option(&out, row->name, row->argument, row->help);
	buf_add_text(&out, "\nThe manual is `man belljar`.\n");
	return output_print(&out);
}
