/* The lines of why's answer that name settings, and those that name differences of the jar. */
#pragma once

#include "cmd/why/why.h"

#define LINES_MAX 12

/* A path as a setting takes it, with ~ for the home so that it serves a whole team. */
char *lines_path_word(const struct plan *plan, const char *path);

/* Says each of @suspects, how to set them, and what to beware of. */
void lines_say_suspects(const struct why *why, const struct ids *suspects);

/*
 * Says what the command has asked for and no trial gets, and how to give it that. Returns whether
 * there is any such thing.
 */
bool lines_say_needs(const struct why *why);

/* Says the differences that it has met and no trial can undo. Returns whether there are any. */
bool lines_say_deviations(const struct why *why);
