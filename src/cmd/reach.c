#include "cmd/reach.h"

#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "config/glob.h"

void reach_clear(struct reach *reach)
{
	strv_clear(&reach->workspaces);
	strv_clear(&reach->folders);
	strv_clear(&reach->globs);
	*reach = (struct reach){ 0 };
}

static void add_once(struct strv *list, const char *text)
{
	if (text && !strv_has(list, text))
		strv_add(list, text);
}

static void add_plan(struct reach *reach, const struct plan *plan)
{
	AUTO_FREE char *top = glob_escape(plan->workspace + 1);

	add_once(&reach->workspaces, plan->workspace);
	reach->writes_at_once =
		plan->seal == SEAL_NAMESPACES && (!plan->caller.shifted || caller_administers());
	FOR_EACH(mount, &plan->mounts) {
		if (mount->kind == MOUNT_WRITE && path_below(plan->workspace, mount->path)) {
			reach->writes_all = true;
			reach->writes_at_once |= plan->seal == SEAL_FILTER && !mount->moves;
		} else if (mount->kind == MOUNT_WRITE || mount->kind == MOUNT_LASTING) {
			add_once(&reach->folders, mount->path);
		}
	}
	FOR_EACH(glob, &plan->keep) {
		AUTO_FREE char *whole = path_join(top, *glob);

		add_once(&reach->globs, whole);
	}
}

static int add_jar(struct reach *reach, const struct options *options, const struct config *config,
		   const char *stage, struct error *error)
{
	AUTO_SETTINGS struct settings settings = { 0 };
	AUTO_PLAN struct plan plan = { 0 };
	const struct invocation asked = { &settings, NULL, config->folder };

	if (config_settings(config, stage, &options->settings, &settings, error) < 0 ||
	    (reach->exact ? plan_make : plan_sketch)(&plan, &asked, error) < 0)
		return -1;
	add_plan(reach, &plan);
	return 0;
}

static void add_file(struct reach *reach, const char *name)
{
	AUTO_FREE char *cwd = name ? getcwd(NULL, 0) : NULL;
	AUTO_FREE char *path = cwd ? path_join(cwd, name) : NULL;
	AUTO_FREE char *real = path ? path_resolve(path, NULL) : NULL;

	add_once(&reach->folders, real);
}

int reach_find(struct reach *reach, const struct options *options, const struct config *config,
	       struct error *error)
{
	const struct sections *stages = &config->stages;
	AUTO_FREE bool *chosen = config_choose(config, &options->names, error);

	if (!chosen)
		return -1;
	add_file(reach, options->record);
	add_file(reach, options->junit);
	add_file(reach, isatty(STDOUT_FILENO) ? NULL : "/proc/self/fd/1");
	add_file(reach, isatty(STDERR_FILENO) ? NULL : "/proc/self/fd/2");
	for (size_t i = 0; i < stages->len; i++)
		if ((chosen[i] || options->all) &&
		    add_jar(reach, options, config, stages->items[i].name, error) < 0)
			return -1;
	return reach->workspaces.len ? 0 : add_jar(reach, options, config, options->stage, error);
}

bool reach_has(const struct reach *reach, const char *path)
{
	FOR_EACH(folder, &reach->folders)
		if (path_below(path, *folder))
			return true;
	return reach->globs.len && globs_match(&reach->globs, path + 1);
}

const char *reach_describe(const struct reach *reach, const char *path)
{
	const char *rest = path_below(path, reach->workspaces.items[0]) ?: path;

	return *rest ? rest : "the workspace";
}
