#include "base/json.h"
#include "base/say.h"
#include "base/text.h"
#include "cache/upkeep.h"
#include "cmd/run.h"
#include "cmd/subcommand.h"
#include "config/typos.h"
#include "plan/caches.h"
#include "plan/seal-choice.h"
#include "plan/system.h"
#include "report/advice.h"

struct explanation {
	const struct plan *plan;
	const char *config;
	struct strv absent, doors, warnings;
};

static const char *workspace_mode(const struct plan *plan)
{
	const struct mount *mount = mounts_holder(&plan->mounts, plan->workspace);

	if (mount && !plan_is_workspace(plan, mount))
		return mount_kind_name(mount->kind);
	return setting_find("workspace-mode")->choices[plan->settings->workspace_mode];
}

static const char *override_kind(const struct override *override)
{
	return override->text ? "generated" : "absent";
}

static const char *withheld_kind(const struct withheld *entry)
{
	return entry->whole ? "absent" : "redacted";
}

static uint64_t measure_cache(const struct plan *plan, const struct mount *cache)
{
	AUTO_STRV struct strv trees = cache_list_trees(plan, cache);
	uint64_t bytes = 0;

	FOR_EACH(tree, &trees)
		bytes += upkeep_measure(*tree);
	return bytes;
}

static void list_caches(const struct plan *plan, struct strv *lines)
{
	FOR_EACH(mount, &plan->mounts) {
		if (mount->kind != MOUNT_LASTING)
			continue;

		AUTO_FREE char *size = text_size(measure_cache(plan, mount));
		AUTO_FREE char *tree = cache_tree(plan, mount);

		strv_printf(lines, "%-10s %-40s stored in %s", size, mount->path, tree);
	}
}

static void add_caches(struct json *json, const struct plan *plan)
{
	json_begin_array(json, "caches");
	FOR_EACH(mount, &plan->mounts) {
		if (mount->kind != MOUNT_LASTING)
			continue;

		AUTO_FREE char *tree = cache_tree(plan, mount);

		json_begin_object(json, NULL);
		json_string(json, "path", mount->path);
		json_string(json, "stored_in", tree);
		json_int(json, "bytes", (int64_t)measure_cache(plan, mount));
		json_end_object(json);
	}
	json_end_array(json);
}

static PRINTF(2, 3) void add_line(struct buf *out, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);

	AUTO_FREE char *printable = text_printable(text);

	buf_printf(out, "%s\n", printable);
}

static void add_section(struct buf *out, const char *title, const struct strv *lines)
{
	if (lines->len)
		buf_printf(out, "\n%s\n", title);
	FOR_EACH(line, lines)
		add_line(out, "  %s", *line);
}

static void write_text(struct buf *out, const struct explanation *explanation)
{
	const struct plan *plan = explanation->plan;
	AUTO_STRV struct strv caches = { 0 };

	add_line(out, "config     %s", explanation->config ?: "none");
	add_line(out, "seal       %s", seal_name(plan));
	add_line(out, "workspace  %s (%s)", plan->workspace, workspace_mode(plan));
	add_line(out, "starts in  %s", plan->cwd);
	add_line(out, "home       %s", plan->home);
	if (plan->seal == SEAL_FILTER) {
		add_line(out, "folder     %s (made for the run; what moves lies below it)",
			 plan->folder);
		add_line(out, "user       uid %u", plan->caller.jar_uid);
	} else {
		add_line(out, "user       " JAR_USER " (%d), who is uid %u outside", JAR_ID,
			 plan->caller.jar_uid);
	}
	if (plan->argv.len)
		add_line(out, "program    %s", plan->program ?: "not found");

	buf_add_text(out, "\nmounts\n");
	FOR_EACH(mount, &plan->mounts)
		add_line(out, "  %-10s %-40s %s%s", mount_kind_name(mount->kind), mount->path,
			 mount->why, mount->moves ? " (moves)" : "");
	FOR_EACH(override, &plan->overrides)
		add_line(out, "  %-10s %-40s %s", override_kind(override), override->path,
			 override->why);
	buf_add_text(out, "\nvariables\n");
	FOR_EACH(variable, &plan->env)
		add_line(out, "  %-51s %s", variable->name, variable->why);
	if (plan->toolchains.len)
		buf_add_text(out, "\ntoolchains\n");
	FOR_EACH(use, &plan->toolchains)
		add_line(out, "  %-10s %-40s %s", use->name, use->path, use->why);
	if (plan->withheld.len)
		buf_add_text(out, "\nwithheld (--read PATH shows one as it is)\n");
	FOR_EACH(entry, &plan->withheld)
		add_line(out, "  %-10s %-40s %s", withheld_kind(entry), entry->path, entry->why);
	list_caches(plan, &caches);
	add_section(out, "caches (`belljar clean` deletes them)", &caches);
	add_section(out, "kept", &plan->keep);
	add_section(out, "absent", &explanation->absent);
	add_section(out, "doors", &explanation->doors);
	add_section(out, "warnings", &explanation->warnings);
}

/* Adds an object with those of the members that are not NULL. */
static void add_item(struct json *json, const char *kind, const char *name, const char *path,
		     const char *why)
{
	json_begin_object(json, NULL);
	if (kind)
		json_string(json, "kind", kind);
	if (name)
		json_string(json, "name", name);
	if (path)
		json_string(json, "path", path);
	json_string(json, "why", why);
	json_end_object(json);
}

static void write_json(struct json *json, const struct explanation *explanation)
{
	const struct plan *plan = explanation->plan;

	json_begin_object(json, NULL);
	json_int(json, "format", 1);
	json_string(json, "config", explanation->config);
	json_string(json, "seal", seal_name(plan));
	json_string(json, "workspace", plan->workspace);
	json_string(json, "workspace_mode", workspace_mode(plan));
	json_string(json, "cwd", plan->cwd);
	json_string(json, "home", plan->home);
	json_string(json, "program", plan->program);
	json_begin_array(json, "mounts");
	FOR_EACH(mount, &plan->mounts)
		add_item(json, mount_kind_name(mount->kind), NULL, mount->path, mount->why);
	FOR_EACH(override, &plan->overrides)
		add_item(json, override_kind(override), NULL, override->path, override->why);
	json_end_array(json);
	json_begin_array(json, "env");
	FOR_EACH(variable, &plan->env)
		add_item(json, NULL, variable->name, NULL, variable->why);
	json_end_array(json);
	json_begin_array(json, "toolchains");
	FOR_EACH(use, &plan->toolchains)
		add_item(json, NULL, use->name, use->path, use->why);
	json_end_array(json);
	json_begin_array(json, "withheld");
	FOR_EACH(entry, &plan->withheld)
		add_item(json, withheld_kind(entry), NULL, entry->path, entry->why);
	json_end_array(json);
	add_caches(json, plan);
	json_strings(json, "keep", &plan->keep);
	json_strings(json, "absent", &explanation->absent);
	json_strings(json, "doors", &explanation->doors);
	json_strings(json, "warnings", &explanation->warnings);
	json_end_object(json);
	buf_add_char(&json->out, '\n');
}

int cmd_explain(const struct options *options)
{
	AUTO_RUN struct run run = RUN_INIT(options);
	AUTO_JSON struct json json = { 0 };
	struct error *error = &run.outcome.error;

	if (options->names.len > 1) {
		error_set(error, 0, "`belljar explain` takes one stage");
		error_remedy(error, "to explain a command, write it after --");
		return say_error(error);
	}
	if (run_configure(&run, options->names.len ? options->names.items[0] : NULL) < 0 ||
	    run_plan(&run, options->command.items) < 0)
		return say_error(error);

	struct explanation explanation = { .plan = &run.plan, .config = run.config.path };

	typos_list_absent(&run.settings, &explanation.absent);
	doors_describe(&run.plan.doors, &explanation.doors);
	exposure_list(&run.plan, &explanation.warnings);
	if (options->json)
		write_json(&json, &explanation);
	else
		write_text(&json.out, &explanation);
	strv_clear(&explanation.absent);
	strv_clear(&explanation.doors);
	strv_clear(&explanation.warnings);
	return output_print(&json.out);
}
