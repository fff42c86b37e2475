/* A first belljar.ini for a project, from the files that its build tools left. */
#pragma once

#include "base/strv.h"

/*
 * Looks at @folder and the folders right below it, and returns the text for the caller to free.
 * @stages gains the name of each stage in it.
 */
char *starter_write(const char *folder, struct strv *stages, bool *has_prepare);
