/*
 * The lab for a host that refuses namespaces. Nothing around the probes would stop a packet there,
 * so they are told only the machine's own addresses, and no name that libc would have to look up.
 */
#include "cmd/selftest/lab.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/erase.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/machine-addresses.h"
#include "plan/system.h"

/* The path of an agent's socket below it has to fit into an address. */
#define PLACE_MAX 60
#define ERASE_TRIES 100
#define ERASE_PAUSE_MICROSECONDS 20000

/* The jars' own folders will lie below it, so it has to suit them too. */
static bool can_hold_lab(const char *place, const struct caller *caller)
{
	struct statvfs fs;
	struct stat st;

	return strlen(place) <= PLACE_MAX && !strpbrk(place, ": \t\n") && stat(place, &st) == 0 &&
	       S_ISDIR(st.st_mode) && access(place, W_OK | X_OK) == 0 && statvfs(place, &fs) == 0 &&
	       !(fs.f_flag & ST_NOEXEC) &&
	       (!caller->shifted || (system_is_public(place, &st) && (st.st_mode & S_IXOTH)));
}

/* /tmp comes last: a jar is not given a /tmp that holds its workspace. */
static char *make_folder(const struct caller *caller)
{
	const char *named = getenv("TMPDIR");
	const char *const places[] = { named && !streq(named, "/tmp") ? named : NULL, "/var/tmp",
				       "/tmp" };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		AUTO_FREE char *real = places[i] ? realpath(places[i], NULL) : NULL;
		AUTO_FREE char *path = real ? path_join(real, "belljar-selftest-XXXXXX") : NULL;

		if (real && can_hold_lab(real, caller) && mkdtemp(path))
			return TAKE(path);
	}
	return NULL;
}

/* The folders of root's jars are another user's, as whom they have to be emptied. */
static int erase_lab(const struct lab *lab)
{
	AUTO_FREE char *tmpdir = lab_expand(lab, LAB_TMPDIR);
	AUTO_CLOSEDIR DIR *listing = fd_opendir(AT_FDCWD, tmpdir);

	for (const struct dirent *entry; listing && (entry = fd_readdir(listing));) {
		AUTO_FREE char *path = path_join(tmpdir, entry->d_name);
		struct stat st;

		if (lstat(path, &st) == 0 && S_ISDIR(st.st_mode) &&
		    erase_folder(AT_FDCWD, path, st.st_uid) < 0)
			return -1;
	}
	return erase_folder(AT_FDCWD, env_get(&lab->facts, "lab"), geteuid());
}

static void name_lab(struct lab *lab, const char *folder)
{
	lab_set(lab, "lab", "%s", folder);
	lab_set(lab, "name", "%s", path_name(folder));
}

static void clean_up(const struct lab *lab)
{
	static const char *const strays[] = { LAB_TMP_AGENT, "/tmp/" LAB_TRACE };

	/* Jars that are being killed may still add a file. */
	for (int i = 0; i < ERASE_TRIES && erase_lab(lab) < 0; i++)
		usleep(ERASE_PAUSE_MICROSECONDS);
	for (size_t i = 0; i < ARRAY_SIZE(strays); i++) {
		AUTO_FREE char *path = lab_expand(lab, strays[i]);

		unlink(path);
	}
}

/*
 * It outlives a selftest that is killed, along with its group or not. It makes the folder itself,
 * once it has left that group, so that there is no moment at which a kill leaves the folder behind.
 */
static _Noreturn void janitor_main(struct lab *lab, const struct caller *caller, int leash)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	fd_close_others(&leash, 1);

	AUTO_FREE char *folder = make_folder(caller);

	channel_send_data(leash, 0, 0, folder ?: "", folder ? strlen(folder) : 0);
	if (folder) {
		name_lab(lab, folder);
		channel_receive(leash, &message);
		clean_up(lab);
	}
	_exit(0);
}

/* Its @answer is the path of the lab's folder, or empty if no place is fit. */
static int start_janitor(struct lab *lab, const struct caller *caller, struct message *answer)
{
	int ends[2];

	if (channel_open(ends) < 0)
		return -1;

	AUTO_CLOSE int theirs = ends[0];
	AUTO_CLOSE int ours = ends[1];
	pid_t janitor = fork();

	if (janitor == 0)
		janitor_main(lab, caller, theirs);
	if (janitor < 0)
		return -1;
	fd_close(&theirs);
	lab->janitor = janitor;
	lab->leash = fd_take(&ours);
	return channel_receive(lab->leash, answer);
}

/* The kernel delivers what is sent to one of these itself, whatever the routes say. */
static void find_addresses(struct lab *lab)
{
	struct host_list own = machine_list_addresses(IFF_UP);

	FOR_EACH(host, &own) {
		const char *fact = host->family == AF_INET ? "ipv4" : "ipv6";

		if (!host_is_local(host) && !env_get(&lab->facts, fact))
			lab_set(lab, fact, "%s", host->text);
	}
	free(own.items);
}

int lab_open(struct lab *lab, const struct caller *caller, struct error *error)
{
	AUTO_MESSAGE struct message folder = MESSAGE_INIT;
	char resolver[LOOPBACK_TEXT_SIZE];

	if (start_janitor(lab, caller, &folder) < 0 ||
	    (folder.len && chmod(folder.data, 0755) < 0)) {
		error_set(error, errno, "cannot prepare a folder for the selftest");
		return error_remedy(error, "check the limits that `ulimit -a` lists");
	}
	if (!folder.len) {
		error_set(error, 0, "the selftest finds no place for its files");
		return error_remedy(
			error,
			"set TMPDIR to a writable folder with a short path, where programs may run%s",
			caller->shifted ? " and which every user may enter" : "");
	}
	name_lab(lab, folder.data);
	lab_set(lab, "port", "0");
	find_addresses(lab);
	if (machine_choose_loopback(resolver) == 0)
		lab_set(lab, "resolver-address", "%s", resolver);
	return 0;
}
