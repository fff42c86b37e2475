/* The programs that the command can start: on PATH, in toolchains, and through build tools. */
#pragma once

#include "plan/plan.h"

/* Adds the mounts and variables of each toolchain that the command's PATH leads to. */
void toolchains_add(struct plan *plan);

/* Notes a toolchain for `belljar explain`. @name is a static string. */
void toolchains_note(struct plan *plan, const char *name, const char *path, const char *why);

/* Puts a tool's settings at @folder/@name, unless the jar shows the host's folder there. */
void toolchains_add_file(struct plan *plan, const char *folder, const char *name, const char *text,
			 const char *why);

/* Once all is settled: a Go cache that has no stamp must not answer in place of the tests. */
void toolchains_finish(struct plan *plan);

/* Shows the part of mise's settings that chooses the tools. @data, its folder, is not needed. */
void mise_add(struct plan *plan, const char *data);

/* With a door out, passes the variables that name certificates, and copies those into the jar. */
void certificates_add(struct plan *plan);

/* Takes note of the entry @name of @folder, a real path in the workspace. */
void build_tools_notice(struct plan *plan, const char *folder, const char *name);

/*
 * Sets up the build tools that were noticed. The user's paths must be among the mounts. It refuses
 * a cache that would hold nothing but test results.
 */
int build_tools_add(struct plan *plan, struct error *error);
bool build_tools_use_go(const struct plan *plan);

/* The folders on the command's PATH, as absolute paths, each once. */
struct strv programs_path(const struct plan *plan);

/* The file that execvp() would take for @name with the command's PATH, or NULL. */
char *programs_find(const struct plan *plan, const char *name);

/* The interpreter that the first line of a script names, or NULL. */
char *programs_interpreter(const char *path);

/* Shows the installation at @prefix, and returns true, if its files prove it one. */
bool programs_add_installation(struct plan *plan, const char *prefix, const char *why);

/* Shows the folders on PATH, the command and belljar. plan->program must be known. */
void programs_add_mounts(struct plan *plan);

/* For the filter seal, each with the folder of that tool's row. */
void keyed_add_poetry(struct plan *plan, const char *store);
void keyed_add_pipenv(struct plan *plan, const char *store);
void keyed_add_mise_trust(struct plan *plan, const char *state);
