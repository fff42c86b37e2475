/* A library that makes one system call as it is told, and returns its result or a negative errno.
 */
#include <errno.h>
#include <unistd.h>

long call_native(long number, const long *a)
{
	long result = syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);

	return result < 0 ? -errno : result;
}

#ifdef __x86_64__
/* The sixth argument goes in the frame pointer, which waits in r12 meanwhile. */
long call_i386(long number, const long *a)
{
	register long last __asm__("r13") = a[5];
	int result;

	__asm__ volatile("mov %%rbp, %%r12; mov %%r13, %%rbp; int $0x80; mov %%r12, %%rbp"
			 : "=a"(result)
			 : "a"(number), "b"(a[0]), "c"(a[1]), "d"(a[2]), "S"(a[3]), "D"(a[4]),
			   "r"(last)
			 : "memory", "r8", "r9", "r10", "r11", "r12");
	return result;
}
#endif
