#include "proxy/lookup-files.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <nss.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"

#define FILE_MAX (64 << 20)
#define DRAFT "/etc/draft"

static const char *const paths[LOOKUP_FILES] = {
	"/etc/nsswitch.conf", "/etc/resolv.conf", "/etc/hosts",
	"/etc/host.conf",     "/etc/gai.conf",	  "/etc/mdns.allow",
};

#ifdef BELLJAR_STATIC
void lookup_files_prepare(struct strv *folders)
{
	/* A static program must not load the host's NSS modules, which belong to another libc. */
	(void)folders;
	__nss_configure_lookup("hosts", "files dns");
}
#else
/* Where modules find their daemon or their data, by the start of their name. */
static const struct {
	const char *module, *folder;
} needs[] = {
	{ "resolve", "/run/systemd/resolve" }, { "mdns", "/run/avahi-daemon" },
	{ "sss", "/var/lib/sss/pipes" },       { "ldap", "/run/nslcd" },
	{ "wins", "/run/samba/winbindd" },     { "libvirt", "/var/lib/libvirt/dnsmasq" },
};

/* libc will ask for it by the same name, and so finds it loaded. */
static void load_module(const char *name, struct strv *folders)
{
	AUTO_FREE char *library = xasprintf("libnss_%s.so.2", name);

	if (!dlopen(library, RTLD_NOW))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(needs); i++)
		if (text_after(name, needs[i].module) && !strv_has(folders, needs[i].folder))
			strv_add(folders, needs[i].folder);
}

void lookup_files_prepare(struct strv *folders)
{
	AUTO_FREE char *text = file_read(AT_FDCWD, "/etc/nsswitch.conf", FILE_MAX);
	char *lines = text;

	strv_add(folders, "/run/nscd");
	load_module("files", folders);
	load_module("dns", folders);
	for (char *line; (line = strsep(&lines, "\n"));) {
		char *words = strsep(&line, "#");

		if (!streq(text_trim(strsep(&words, ":")), "hosts"))
			continue;
		/* The words of an action, such as [NOTFOUND=return], name no library. */
		for (const char *word; (word = strsep(&words, " \t\r[]"));)
			if (*word && !strpbrk(word, "=/"))
				load_module(word, folders);
	}
}
#endif

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* Other threads may be reading the older copy. */
static int copy(int from, const char *path)
{
	AUTO_CLOSE int to = open(DRAFT, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	AUTO_BUF struct buf content = { 0 };

	if (to < 0 || fd_read_all(from, FILE_MAX, &content) < 0 ||
	    fd_write_all(to, content.data, content.len) < 0)
		return -1;
	return rename(DRAFT, path);
}

static int receive_file(int supervisor, const char *path, struct stat *copied)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;
	struct stat st = { 0 };

	if (channel_receive(supervisor, &message) < 0)
		return -1;
	errno = message.value;
	if (message.fd < 0 ? errno != ENOENT && errno != EACCES : fstat(message.fd, &st) < 0)
		return -1;
	if (is_unchanged(&st, copied))
		return 0;
	if ((message.fd < 0 ? unlink(path) : copy(message.fd, path)) < 0)
		return -1;
	*copied = st;
	return 0;
}

int lookup_files_refresh(struct lookup_files *files)
{
	int cause = 0;

	pthread_mutex_lock(&files->lock);
	if (send(files->supervisor, "?", 1, MSG_NOSIGNAL) < 0)
		cause = errno;
	else
		for (size_t i = 0; i < LOOKUP_FILES; i++)
			if (receive_file(files->supervisor, paths[i], &files->copied[i]) < 0)
				cause = errno;
	pthread_mutex_unlock(&files->lock);
	errno = cause;
	return cause ? -1 : 0;
}

int lookup_files_serve(int doorman)
{
	char request;

	if (fcntl(doorman, F_SETFL, O_NONBLOCK) < 0 || recv(doorman, &request, 1, 0) != 1)
		return -1;
	for (size_t i = 0; i < LOOKUP_FILES; i++) {
		AUTO_CLOSE int fd = open(paths[i], O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

		if (channel_send_fd(doorman, 0, fd < 0 ? errno : 0, fd) < 0)
			return -1;
	}
	return 0;
}
