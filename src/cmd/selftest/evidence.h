/* Former names, for cmd/verify. */
#pragma once

#include "cmd/selftest/checks.h"

#define AUTO_EVIDENCE AUTO_SELFTEST
#define evidence selftest
#define sighting observation
#define evidence_init selftest_init
#define evidence_find selftest_find
#define evidence_note selftest_note
#define evidence_result selftest_result
#define evidence_holds selftest_holds
#define evidence_record selftest_record
