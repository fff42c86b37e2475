/* The projects of npm and its rivals. */
#include <jansson.h>

#include "base/text.h"
#include "cmd/init/manifest.h"
#include "cmd/init/projects.h"

#define NPM_MEMBERS "npm test --workspaces --if-present --"
/* Only the last command of a script can be given an argument. */
#define LAST_COMMAND(name) "(^|[ &;])" name "( [^&|;]*)?$"

/* clang-format off */
static const struct node_manager {
	const char *sign, *install, *test, *test_members;
} node_managers[] = {
	{ "pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm test", "pnpm -r test" },
	{ "pnpm-workspace.yaml", "pnpm install", "pnpm test", "pnpm -r test" },
	/* `bun test` would pass over the script, for bun's own runner. */
	{ "bun.lock", "bun install --frozen-lockfile", "bun run test", "bun run --filter '*' test" },
	{ "bun.lockb", "bun install --frozen-lockfile", "bun run test", "bun run --filter '*' test" },
	{ ".yarnrc.yml", "yarn install --immutable", "yarn test", "yarn workspaces foreach -A run test" },
	/* Yarn 1 fails for a member without that script. */
	{ "yarn.lock", "yarn install --frozen-lockfile", "yarn test", NPM_MEMBERS },
	{ "package-lock.json", "npm ci", "npm test --", NPM_MEMBERS },
	{ "npm-shrinkwrap.json", "npm ci", "npm test --", NPM_MEMBERS },
	{ "deno.lock", "deno install --frozen", "deno task test", "deno task --recursive test" },
	{ NULL, "npm install", "npm test --", NPM_MEMBERS },
};
/* clang-format on */

/* The caller frees it. `npm init` writes one that only fails. */
static char *find_test_script(int dir)
{
	AUTO_FREE char *text = manifest_read(dir, "package.json");
	json_auto_t *root = json_loads(text ?: "", 0, NULL);
	const char *script =
		json_string_value(json_object_get(json_object_get(root, "scripts"), "test"));

	return script && !strstr(script, "no test specified") ? xstrdup(script) : NULL;
}

static void add_test_script(const char *script, const char *command, struct project *project)
{
	const char *argument = "";

	project->would_wait = manifest_find(script, "(^|[ &;])(vitest|react-scripts test)( |$)") &&
			      !manifest_find(script, "vitest.* (run|--run|--watch=false)( |$)");
	if (manifest_find(script, LAST_COMMAND("jest"))) {
		/* It would keep what it has compiled in /tmp. */
		argument = " --cacheDirectory=\"$HOME/.cache/jest\"";
		project->cache = "~/.cache/jest";
	} else if (project->would_wait && !project->is_below_workspace &&
		   manifest_find(script, LAST_COMMAND("vitest"))) {
		argument = " --run";
		project->would_wait = false;
	}
	strv_printf(&project->run, "%s%s", command, argument);
}

void project_examine_node(int dir, struct project *project)
{
	const struct node_manager *manager = node_managers;
	AUTO_FREE char *script = find_test_script(dir);

	while (manager->sign && !manifest_exists(dir, manager->sign))
		manager++;
	project->stands_alone = true;
	/* pnpm also keeps its settings in that file. */
	manifest_list(dir, "pnpm-workspace.yaml", "^[\"']?packages[\"']? *:", &project->members);
	manifest_list(dir, "package.json", "\"workspaces\"[[:space:]]*:", &project->members);
	strv_add(&project->prepare, manager->install);

	if (script)
		add_test_script(script, manager->test, project);
	else if (project->members.len)
		strv_add(&project->run, manager->test_members);
	else if (text_after(manager->test, "bun "))
		strv_add(&project->run, "bun test"); /* it fails if it finds no test */
}
