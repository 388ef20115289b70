/* Preloaded into yodeld, this counts allocations and fails some of them. Its meters are in the file
 * ALLOCATION_METERS, which harness/allocations.py reads and sets. */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t nmemb, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *ptr, size_t size) __asm__("__libc_realloc");
void *libc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

enum meter_name {
	CONTROL, /* both calls, on the control thread */
	ROUTES, /* both, on the thread that follows routes */
	WORKER_MALLOC, /* on any other thread */
	WORKER_MMAP,
	METER_COUNT,
};

static struct meter {
	_Atomic uint64_t count, fail_from, fail_until;
} * meters;

static void *kernel_mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return (void *)syscall(SYS_mmap, addr, len, prot, flags, fd, offset);
}

__attribute__((constructor)) static void map_meters(void)
{
	const char *path = getenv("ALLOCATION_METERS");
	int fd = path ? open(path, O_RDWR) : -1;

	if (fd < 0)
		abort();
	meters = kernel_mmap(NULL, METER_COUNT * sizeof(*meters), PROT_READ | PROT_WRITE,
			     MAP_SHARED, fd, 0);
	close(fd);
}

static enum meter_name meter_of_thread(enum meter_name on_a_worker)
{
	char thread[16] = "";

	if (gettid() == getpid())
		return CONTROL;
	prctl(PR_GET_NAME, thread);
	return strcmp(thread, "yodel-routes") == 0 ? ROUTES : on_a_worker;
}

/* Another library's constructor may allocate before ours has run. */
static bool fails(enum meter_name on_a_worker)
{
	struct meter *meter;
	uint64_t number;

	if (!meters)
		return false;
	meter = &meters[meter_of_thread(on_a_worker)];
	number = meter->count++;
	if (number >= meter->fail_until || number < meter->fail_from)
		return false;
	errno = ENOMEM;
	return true;
}

#pragma GCC visibility push(default)

void *malloc(size_t size)
{
	return fails(WORKER_MALLOC) ? NULL : libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return fails(WORKER_MALLOC) ? NULL : libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return fails(WORKER_MALLOC) ? NULL : libc_realloc(ptr, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return fails(WORKER_MALLOC) ? NULL : libc_memalign(alignment, size);
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	*memptr = aligned_alloc(alignment, size);
	return *memptr ? 0 : ENOMEM;
}

void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
	return fails(WORKER_MMAP) ? MAP_FAILED : kernel_mmap(addr, len, prot, flags, fd, offset);
}

void *mmap64(void *addr, size_t len, int prot, int flags, int fd, off64_t offset)
{
	return mmap(addr, len, prot, flags, fd, offset);
}
