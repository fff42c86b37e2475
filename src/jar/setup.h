/* Making a jar, in order. */
#pragma once

#include "jar/builder/builder.h"

/* Like fork(), with the child in the jar's user and pid namespaces. It makes the others. */
pid_t setup_fork(struct jar *jar, int *pidfd, struct error *error);

/* In that child, which is init: makes the namespaces, and what the supervisor waits for. */
int setup_begin(struct jar *jar, struct error *error);

/* In the supervisor: waits until the jar can be visited, and maps its user for a root caller. */
int setup_meet(struct builder *builder, struct error *error);

/* Then: builds the root. While builder->paused, fill the copy and call it again. */
int setup_build(struct builder *builder, struct error *error);

/* Lets go of all that @builder holds, but for the slots of its layers. */
void setup_leave(struct builder *builder);

/* In init: moves into @root. It still has its capabilities, for privileges_drop() to take. */
int setup_enter(struct jar *jar, int root, struct error *error);
