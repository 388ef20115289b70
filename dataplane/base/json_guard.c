#include "base/json_guard.h"

#include <stdlib.h>

static _Thread_local bool is_guarded, has_failed;

void json_guard_begin(void)
{
	is_guarded = true;
}

bool json_guard_end(void)
{
	bool is_whole = !has_failed;

	is_guarded = has_failed = false;
	return is_whole;
}

void *json_guard_allocate(size_t size)
{
	void *memory = has_failed ? NULL : malloc(size);

	has_failed = is_guarded && !memory;
	return memory;
}
