/* The jar's file tree. */
#pragma once

#include "jar/builder/builder.h"

/* In init, whose pids and network they will show: sends the builder a fresh /proc, or /sys. */
int root_offer_proc(struct jar *jar, struct error *error);
int root_offer_sys(struct jar *jar, struct error *error);

/* On a visit, as the jar's user: builds the plan's mounts on one tmpfs, up to the next pause. */
int root_build(struct builder *builder, struct error *error);

/* The folder that it has built. The builder keeps the descriptor. */
int root_of(const struct builder *builder);

/* Lets go of what root_build() holds from one visit to the next. */
void root_leave_site(struct builder *builder);

/* In init: makes the folder that came with JAR_GO the root, and enters the command's. */
int root_enter(struct jar *jar, int root, struct error *error);
