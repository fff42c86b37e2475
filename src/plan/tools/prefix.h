/*
 * Installations that a program lies in: a virtualenv, an interpreter's prefix. A workspace can
 * point anywhere, so each is shown only once its files prove what it is.
 */
#pragma once

#include "plan/plan.h"

/* Shows @folder if it is a virtualenv, with its interpreter. Returns whether it is one. */
bool prefix_add_virtualenv(struct plan *plan, const char *folder, const char *why);

/* Shows the installation that @bin, a folder of programs, belongs to. Returns whether it does. */
bool prefix_add(struct plan *plan, const char *bin, const char *why);

/* If @bin is ~/.local/bin, shows the packages of `pip install --user`. */
void prefix_add_user_site(struct plan *plan, const char *bin, const char *why);
