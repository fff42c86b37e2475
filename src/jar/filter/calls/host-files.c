#include "jar/filter/calls/host-files.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/tcp.h"
#include "base/text.h"

#define FILE_MAX (16 << 20)

/* Docker's and systemd's answer whatever resolv.conf says. */
static const char known_resolvers[] =
	"nameserver 127.0.0.11\nnameserver 127.0.0.53\nnameserver 127.0.0.54\n";

static struct strv split(char *line)
{
	struct strv words = { 0 };

	line[strcspn(line, "#;")] = '\0';
	for (const char *word; (word = strsep(&line, " \t\r"));)
		if (*word)
			strv_add(&words, word);
	return words;
}

static bool parse_address(struct host *host, const char *word)
{
	return host_parse(host, word, strcspn(word, "%")) && host->family != AF_UNSPEC;
}

static void add_name(struct strv *names, const char *word)
{
	struct host host;

	if (host_parse(&host, word, strlen(word)) && host.family == AF_UNSPEC)
		strv_add(names, host.text);
}

static void add_resolver_setting(struct host_files *files, const char *key, const char *value)
{
	const char *dots = text_after(value, "ndots:");
	struct host host;

	if (streq(key, "nameserver") && parse_address(&host, value) &&
	    !streq(host.text, "127.0.0.1") && !streq(host.text, "::1"))
		*LIST_ADD(&files->resolvers) = host;
	else if (streq(key, "search") || streq(key, "domain"))
		add_name(&files->domains, value);
	else if (streq(key, "options") && dots)
		files->dots = strtoul(dots, NULL, 10);
}

static void read_resolvers(struct host_files *files)
{
	AUTO_FREE char *file = file_read(AT_FDCWD, "/etc/resolv.conf", FILE_MAX);
	AUTO_FREE char *text = xasprintf("%s%s", known_resolvers, file ?: "");
	struct utsname system;

	files->dots = 1;
	for (char *line, *rest = text; (line = strsep(&rest, "\n"));) {
		AUTO_STRV struct strv words = split(line);

		for (size_t i = 1; i < words.len; i++)
			add_resolver_setting(files, words.items[0], words.items[i]);
	}
	if (!files->domains.len && uname(&system) == 0 && strchr(system.nodename, '.'))
		add_name(&files->domains, strchr(system.nodename, '.') + 1);
}

/* A list that blocks advertisers has a hundred thousand names, all for this machine. */
static void read_hosts(struct host_files *files)
{
	AUTO_FREE char *text = file_read(AT_FDCWD, "/etc/hosts", FILE_MAX);

	for (char *line, *rest = text; (line = strsep(&rest, "\n"));) {
		AUTO_STRV struct strv words = split(line);
		struct listed_host listed = { 0 };

		if (words.len < 2 || !parse_address(&listed.address, words.items[0]) ||
		    host_is_local(&listed.address))
			continue;
		for (size_t i = 1; i < words.len; i++)
			add_name(&listed.names, words.items[i]);
		*LIST_ADD(&files->hosts) = listed;
	}
}

void host_files_read(struct host_files *files)
{
	if (files->is_read)
		return;
	files->is_read = true;
	read_resolvers(files);
	read_hosts(files);
}

bool host_files_is_resolver(struct host_files *files, const struct host *address)
{
	host_files_read(files);
	FOR_EACH(resolver, &files->resolvers)
		if (streq(resolver->text, address->text))
			return true;
	return false;
}

static bool can_bind(const struct host *address)
{
	const union tcp_address local = tcp_address(address->family, address->address, 0);
	AUTO_CLOSE int fd = tcp_socket(address->family);

	return fd >= 0 && tcp_bind(fd, &local) == 0;
}

bool host_files_is_own(struct host_files *files, const struct host *address, const char *name)
{
	host_files_read(files);
	FOR_EACH(listed, &files->hosts)
		if (streq(listed->address.text, address->text) && strv_has(&listed->names, name))
			return can_bind(address);
	return false;
}

bool host_files_match(struct host_files *files, const struct host *address, int port,
		      const struct host_patterns *patterns)
{
	host_files_read(files);
	FOR_EACH(listed, &files->hosts)
		FOR_EACH(name, &listed->names)
			if (streq(listed->address.text, address->text) &&
			    host_patterns_ignore(patterns, *name, port))
				return true;
	return false;
}
