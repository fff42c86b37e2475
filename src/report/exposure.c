#include "report/exposure.h"

#include <unistd.h>

#include "plan/variables.h"

void exposure_list(const struct plan *plan, struct strv *warnings)
{
	gid_t only;
	int groups = getgroups(1, &only);

	FOR_EACH(folder, &plan->skimmed)
		strv_take(
			warnings,
			xasprintf(
				"%s is too crowded for a full search for credentials: cover any that lie there with --hide PATH",
				*folder));
	FOR_EACH(variable, &plan->env)
		if (variable_looks_secret(variable->name))
			strv_take(
				warnings,
				xasprintf(
					"the variable %s looks like a secret: drop it from the env setting unless the tests need it",
					variable->name));
	if (!plan->caller.shifted && (groups < 0 || (groups == 1 && only != plan->caller.gid)))
		strv_add(
			warnings,
			"the command keeps the rights of your other groups in the folders that are shown: cover what they open with --hide PATH");
}
