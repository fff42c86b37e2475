/* The former place, for cmd/verify. */
#pragma once

#include "report/suite.h"
