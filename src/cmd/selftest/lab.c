/* The lab with namespaces, and the choice between that and an open one. */
#include "cmd/selftest/lab.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/landlock.h"
#include "base/mount-api.h"
#include "base/netlink.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "plan/seal-choice.h"
#include "report/advice.h"

/* clang-format off */
/* A resolver daemon's Unix socket would carry a question out of the network namespace. */
static const struct {
	const char *path, *text; /* NULL for an empty folder */
} covers[] = {
	{ "/etc/resolv.conf", "nameserver 127.0.0.1\nsearch .\n" },
	{ "/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n" },
	{ "/etc/hosts", "127.0.0.1 localhost\n" },
	{ "/var/run/nscd", NULL },
};

/* Only where the resolver is the lab's own may a probe have a name looked up. */
static const char *const facts[][2] = {
	{ "name", "belljar-selftest" }, { "port", MOCK_PORT }, { "ipv4", MOCK_ADDRESS4 },
	{ "resolver-address", "127.0.0.1" }, { "engine-address", "127.0.0.11" },
	{ "localhost", "localhost:" MOCK_PORT }, { "named", MOCK_DENIED ":" MOCK_PORT },
	{ "allowed", MOCK_ALLOWED ":" MOCK_PORT }, { "denied", MOCK_DENIED ":" MOCK_PORT },
};
/* clang-format on */

static int make_network(struct lab *lab, struct error *error)
{
	AUTO_CLOSE int netlink = netlink_open(NETLINK_ROUTE);
	struct netlink_batch batch = { 0 };

	netlink_add_loopback_up(&batch);
	netlink_add_loopback_address(&batch, AF_INET, MOCK_ADDRESS4, NULL, 32);
	if (netlink < 0 || netlink_command(netlink, &batch) < 0)
		return error_set(error, errno, "cannot bring up the selftest's loopback");
	netlink_add_loopback_address(&batch, AF_INET6, MOCK_ADDRESS6, NULL, 128);
	if (netlink_command(netlink, &batch) == 0)
		lab_set(lab, "ipv6", MOCK_ADDRESS6);
	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		lab_set(lab, facts[i][0], "%s", facts[i][1]);
	return 0;
}

/* Has the lab lie there. A binary that was just downloaded may well lie in what this covers. */
static int make_tmp(struct lab *lab, const char *path, const char *program)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
	AUTO_FREE char *tmp = path_resolve(path, NULL);

	if (!tmp || mount_restrict(root, 0, true) < 0)
		return -1;

	AUTO_CLOSE int binary = mount_clone(AT_FDCWD, program);
	AUTO_CLOSE int tmpfs = binary < 0 ? -1 : mount_new("tmpfs", NULL, ATTR_PLAIN);

	if (tmpfs < 0 || mount_attach(tmpfs, AT_FDCWD, tmp) < 0)
		return -1;
	lab_set(lab, "lab", "%s/belljar-selftest", path);
	if (!path_below(program, tmp))
		return 0;
	return lab_plant(lab, program, "", 0777) ?: mount_attach(binary, AT_FDCWD, program);
}

static int cover(const struct lab *lab, const char *path, const char *text)
{
	AUTO_FREE char *stand_in = path_join(env_get(&lab->facts, "lab"), path_name(path));

	if (text ? lab_plant(lab, stand_in, text, 0644) : mkdir(stand_in, 0755))
		return -1;

	AUTO_CLOSE int tree = mount_clone(AT_FDCWD, stand_in);

	if (tree < 0)
		return -1;
	return mount_attach(tree, AT_FDCWD, path) < 0 && errno != ENOENT ? -1 : 0;
}

static int make_mounts(struct lab *lab, const char *program, struct error *error)
{
	if (make_tmp(lab, "/tmp", program) < 0)
		return error_set(error, errno, "cannot mount the selftest's /tmp");
	/* The filter seal shares /tmp, as is to be proved, only if the workspace lies elsewhere. */
	if ((lab->conditions & UNDER_FILTER) && access("/var/tmp", F_OK) == 0 &&
	    make_tmp(lab, "/var/tmp", program) < 0)
		return error_set(error, errno, "cannot mount the selftest's /var/tmp");
	for (size_t i = 0; i < ARRAY_SIZE(covers); i++)
		if (cover(lab, covers[i].path, covers[i].text) < 0)
			return error_set(error, errno, "cannot cover %s for the selftest",
					 covers[i].path);
	return 0;
}

static int enter(struct lab *lab, const char *program, enum jar_step *step, struct error *error)
{
	struct caller caller;

	if (caller_identify(&caller, error) < 0 || lab_gain_rights(&caller, step, error) < 0)
		return -1;
	*step = STEP_UNSHARE;
	if (unshare(CLONE_NEWNET | CLONE_NEWNS) < 0)
		return error_set(error, errno,
				 "cannot make network and mount namespaces for the selftest");
	*step = STEP_NETWORK;
	if (make_network(lab, error) < 0)
		return -1;
	*step = STEP_MOUNTS;
	return make_mounts(lab, program, error) ?: lab_furnish(lab, error);
}

/* There is no way back from half a lab, so a child tries. */
static bool can_enter(struct lab *lab, const char *program)
{
	pid_t child = fork();

	if (child == 0) {
		struct error error = { 0 };
		enum jar_step step;

		_exit(enter(lab, program, &step, &error) < 0 ? EPERM : 0);
	}
	return process_result(child) == 0;
}

static int open_instead(struct lab *lab, const struct caller *caller, struct error *error)
{
	lab->conditions &= ~HAS_OWN_NETWORK;
	if (lab_open(lab, caller, error) < 0)
		return -1;
	if (lab_furnish(lab, error) < 0)
		return error_remedy(error, "check the free space in TMPDIR and /var/tmp");
	return 0;
}

int lab_enter(struct lab *lab, const struct plan *plan, const char *program, struct error *error)
{
	AUTO(host_policy_clear) struct host_policy host = { 0 };
	enum jar_step step = STEP_PREPARATION;

	umask(0);
	if (landlock_version() >= LANDLOCK_SCOPES)
		lab->conditions |= HAS_SCOPES;
	if (plan->seal == SEAL_FILTER && !can_enter(lab, program))
		return open_instead(lab, &plan->caller, error);

	/* From inside the lab's user namespace, the caller's rights and profile no longer show. */
	bool offers_filter = seal_auto_would_help(plan);

	host_probe(&host, plan->settings->proc);
	host.for_selftest = true;
	if (enter(lab, program, &step, error) == 0)
		return 0;
	error->remedy = error->remedy ?: remedy_for_step(&host, step, error->code);
	if (offers_filter)
		advice_offer_filter(error);
	return -1;
}
