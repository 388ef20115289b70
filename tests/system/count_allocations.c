/* Preloaded into yodeld, this counts the allocations of every thread but the control thread and the
 * one that follows routes. The count is the 64-bit word in the file ALLOCATION_COUNT_FILE. */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t nmemb, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *ptr, size_t size) __asm__("__libc_realloc");
void *libc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

static _Atomic uint64_t *count;

__attribute__((constructor)) static void map_count(void)
{
	const char *path = getenv("ALLOCATION_COUNT_FILE");
	int fd = path ? open(path, O_RDWR) : -1;

	if (fd < 0)
		abort();
	count = mmap(NULL, sizeof(*count), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
}

static void *counted(void *memory)
{
	char thread[16] = "";

	prctl(PR_GET_NAME, thread);
	if (gettid() != getpid() && strcmp(thread, "yodel-routes") != 0)
		++*count;
	return memory;
}

#pragma GCC visibility push(default)

void *malloc(size_t size)
{
	return counted(libc_malloc(size));
}

void *calloc(size_t nmemb, size_t size)
{
	return counted(libc_calloc(nmemb, size));
}

void *realloc(void *ptr, size_t size)
{
	return counted(libc_realloc(ptr, size));
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return counted(libc_memalign(alignment, size));
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	*memptr = counted(libc_memalign(alignment, size));
	return *memptr ? 0 : ENOMEM;
}
