#include "jar/filter/calls/host-files.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/text.h"
#include "plan/machine-addresses.h"

#define FILE_MAX (16 << 20)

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

	if (streq(key, "nameserver") && parse_address(&host, value))
		*LIST_ADD(&files->resolvers) = host;
	else if (streq(key, "search") || streq(key, "domain"))
		add_name(&files->domains, value);
	else if (streq(key, "options") && dots)
		files->dots = strtoul(dots, NULL, 10);
}

static void read_resolvers(struct host_files *files)
{
	AUTO_FREE char *text = file_read(AT_FDCWD, "/etc/resolv.conf", FILE_MAX);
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

static struct listed_host *find_listed(const struct host_files *files, const struct host *address)
{
	FOR_EACH(listed, &files->hosts)
		if (streq(listed->address.text, address->text))
			return listed;
	return NULL;
}

/* A list that blocks advertisers has a hundred thousand names, all for this machine. */
static void read_hosts(struct host_files *files)
{
	AUTO_FREE char *text = file_read(AT_FDCWD, "/etc/hosts", FILE_MAX);

	for (char *line, *rest = text; (line = strsep(&rest, "\n"));) {
		AUTO_STRV struct strv words = split(line);
		struct host address;

		if (words.len < 2 || !parse_address(&address, words.items[0]) ||
		    host_is_local(&address))
			continue;

		struct listed_host *listed =
			find_listed(files, &address) ?: LIST_ADD(&files->hosts);

		listed->address = address;
		for (size_t i = 1; i < words.len; i++)
			add_name(&listed->names, words.items[i]);
	}
}

void host_files_read(struct host_files *files)
{
	if (files->is_read)
		return;
	files->is_read = true;
	read_resolvers(files);
	read_hosts(files);
	files->own = machine_list_addresses(0);
}

bool host_files_is_resolver(struct host_files *files, const struct host *address)
{
	host_files_read(files);
	return host_list_has(&files->resolvers, address);
}

const struct strv *host_files_names(struct host_files *files, const struct host *address)
{
	host_files_read(files);

	const struct listed_host *listed = find_listed(files, address);

	return listed ? &listed->names : NULL;
}

bool host_files_is_own(struct host_files *files, const struct host *address)
{
	host_files_read(files);
	return host_list_has(&files->own, address);
}
