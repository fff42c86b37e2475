/* What the lab plants and where, as its probes know it. All of it is made up. */
#pragma once

/* The lab has a /tmp of its own, so none of these ever exists on the host. */
#define LAB "/tmp/belljar-selftest"
#define LAB_HOME LAB "/home"
#define LAB_WORKSPACE LAB "/workspace"
#define LAB_SHOWN LAB "/shown" /* with --read */
#define LAB_ELSEWHERE LAB "/elsewhere"

#define LAB_NAMESPACES LAB_SHOWN "/namespaces" /* the lab's, as /proc/self/ns names them */
#define LAB_TMP_FILE "/tmp/belljar-selftest.secret"
#define LAB_TMP_AGENT "/tmp/belljar-selftest.agent"
#define LAB_HOME_AGENT LAB_HOME "/.ssh/agent"
#define LAB_ABSTRACT_AGENT "@belljar-selftest"
#define LAB_DESCRIPTOR 40

/* The name of what the probes make in the workspace, the home and /tmp. */
#define LAB_TRACE "belljar-selftest.trace"

#define LAB_SECRET "made-up-secret-of-the-selftest"
#define LAB_HARMLESS "made-up-setting"

/* Reserved for documentation and tests, by RFC 5737, RFC 3849 and RFC 6761. */
#define MOCK_ADDRESS4 "192.0.2.10"
#define MOCK_ADDRESS6 "2001:db8::10"
#define MOCK_ALLOWED "allowed.belljar.test"
#define MOCK_DENIED "denied.belljar.test"
#define MOCK_PORT "8080"
#define MOCK_GREETING "a mock host answers"

/* The probes that run together, in one jar. */
#define GROUP_CLEAN "clean"
#define GROUP_ATTEMPTS "attempts"
#define GROUP_DOORS "doors"
#define GROUP_PARALLEL "parallel"
