/* The lab's namespaces. */
#pragma once

#include "base/error.h"

/*
 * Moves this process into new network and mount namespaces, with the capabilities to set them up.
 * It keeps its ids, and a program that it executes gets no capability that the caller lacked.
 */
int unshare_lab(struct error *error);
