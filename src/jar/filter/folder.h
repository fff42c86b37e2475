/*
 * The run's folder, which holds all that has moved. It belongs to the jar's user, and is locked
 * while the supervisor or init lives.
 */
#pragma once

#include "plan/plan.h"

/*
 * Makes and locks it, as the caller. Returns the descriptor that holds the lock. If the name is
 * taken, it writes other digits into the plan.
 */
int folder_make(const struct plan *plan, struct error *error);

int folder_remove(const struct plan *plan, struct error *error);
/* Gives it a name that no sweep takes. Returns that, to free, or NULL. */
char *folder_keep(const struct plan *plan);

/* Deletes the folders beside it that this caller's killed runs have left. */
void folder_sweep(const struct plan *plan);
