/* The processes below init. */
#pragma once

#include "base/process.h"
#include "jar/protocol.h"

/* Sends a signal to each of them. */
void descendants_signal(const struct jar *jar, int signal);

/* Names each of @processes that is alive to the supervisor, in a message of that @type. */
void descendants_report(const struct jar *jar, enum jar_message type,
			const struct processes *processes);
