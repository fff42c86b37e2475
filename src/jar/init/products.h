/*
 * Hands what one jar has built on to later ones, through a file. init does both ends, with the
 * command's rights and while no other process is in the jar. What fails is left out, and is then
 * built again.
 */
#pragma once

#include "plan/plan.h"

/* By the clock that files get their times from. */
struct products_times {
	uint64_t jar_began, command_began;
};

/* Before the command: puts in place what the plan names. */
void products_unpack(const struct plan *plan);

/* After it: writes the files that it has made or changed in folders of build products. */
void products_pack(const struct plan *plan, const struct products_times *times);
