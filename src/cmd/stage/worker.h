/* The process that supervises one stage, and the result that it sends back. */
#pragma once

#include "cmd/stage/suite.h"

/* The entry function: runs @stage on descriptors 0 to 2, reports, and answers on @channel. */
_Noreturn void worker_main(const struct suite *suite, const struct stage *stage, int channel);

/* Fills the result of @stage from @channel. Returns -1 if the worker ended without one. */
int worker_receive(int channel, struct stage *stage);

/* Fills the result of @stage for a worker that failed to start or to answer. */
void worker_stand_in(const struct suite *suite, struct stage *stage, struct outcome *outcome);
