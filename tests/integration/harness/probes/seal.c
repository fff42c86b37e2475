/*
 * seal ADDRESS PORT [r:PATH | w:PATH]...: prints what it can see and do, as "NAME VALUE" lines.
 * It is one process that takes no time, so it can be run once for every fault.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static void print_status(void)
{
	static const char *const wanted[] = { "Uid", "Gid", "Groups", "Cap", "Seccomp_filters" };
	FILE *status = fopen("/proc/self/status", "re");
	char line[256];

	while (status && fgets(line, sizeof(line), status))
		for (size_t i = 0; i < sizeof(wanted) / sizeof(*wanted); i++)
			if (!strncmp(line, wanted[i], strlen(wanted[i])))
				fputs(line, stdout);
	if (status)
		fclose(status);
}

static void print_host_uid(void)
{
	FILE *map = fopen("/proc/self/uid_map", "re");
	char uid[16];

	if (!map || fscanf(map, "%*s %15s", uid) != 1)
		abort();
	printf("host-uid %s\n", uid);
	fclose(map);
}

static void print_namespace(const char *name)
{
	char path[32], link[64] = "";

	snprintf(path, sizeof(path), "/proc/self/ns/%s", name);
	printf("ns:%s %s\n", name, readlink(path, link, sizeof(link) - 1) < 0 ? "unknown" : link);
}

static void print_right(const char *request)
{
	int fd = open(request + 2, *request == 'w' ? O_WRONLY | O_APPEND : O_RDONLY);
	char byte = '+';

	printf("%s %d\n", request,
	       (*request == 'w' ? write(fd, &byte, 1) : read(fd, &byte, 1)) > 0);
	close(fd);
}

static bool connects(const char *host, const char *port)
{
	struct sockaddr_in address = { AF_INET, htons(strtol(port, NULL, 10)) };

	inet_pton(AF_INET, host, &address.sin_addr);
	return !connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof(address));
}

int main(int argc, char **argv)
{
	static const char *const namespaces[] = {
		"user", "mnt", "net", "pid", "ipc", "uts", "cgroup",
	};
	int extra = 0;

	if (argc < 3)
		return 2;
	for (int fd = STDERR_FILENO + 1; fd < 256; fd++)
		extra += fcntl(fd, F_GETFD) >= 0;
	printf("descriptors %d\ntoken %d\n", extra, getenv("TOKEN") != NULL);
	print_status();
	print_host_uid();
	for (size_t i = 0; i < sizeof(namespaces) / sizeof(*namespaces); i++)
		print_namespace(namespaces[i]);
	for (int i = 3; i < argc; i++)
		print_right(argv[i]);
	printf("connects %d\n", connects(argv[1], argv[2]));
	return 0;
}
