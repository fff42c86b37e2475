#include "jar/host/affinity.h"

#include <string.h>

void spread_prepare(struct spread *spread)
{
	spread->known = sched_getaffinity(0, sizeof(spread->cpus), &spread->cpus) == 0;
}

void spread_begin(const struct spread *spread, pid_t init)
{
	cpu_set_t others = spread->cpus, own;
	int cpu = sched_getcpu();

	if (!spread->known || cpu < 0)
		return;
	CPU_CLR(cpu, &others);
	CPU_XOR(&own, &others, &spread->cpus);
	/* The kernel refuses an empty set. */
	if (sched_setaffinity(init, sizeof(others), &others) == 0)
		sched_setaffinity(0, sizeof(own), &own);
}

void spread_gather(const struct spread *spread, pid_t init)
{
	int cpu = sched_getcpu();
	cpu_set_t own;

	if (!spread->known || cpu < 0)
		return;
	CPU_ZERO(&own);
	CPU_SET(cpu, &own);
	sched_setaffinity(init, sizeof(own), &own);
}

int spread_end(const struct spread *spread, pid_t pid)
{
	cpu_set_t now;

	if (!spread->known)
		return 0;
	/* The kernel remembers a narrower wish, and would hold to it when the cpuset grows. */
	memset(&now, 0xff, sizeof(now));
	sched_setaffinity(pid, sizeof(now), &now);
	if (sched_getaffinity(pid, sizeof(now), &now) == 0 && CPU_EQUAL(&now, &spread->cpus))
		return 0;
	return sched_setaffinity(pid, sizeof(spread->cpus), &spread->cpus);
}
