#include "base/json_guard.h"

#include <setjmp.h>
#include <stdlib.h>

static _Thread_local bool is_guarded, has_failed;
static _Thread_local jmp_buf *way_out;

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

void json_guard_parse(void (*parse)(void *context), void *context)
{
	jmp_buf here;

	way_out = &here;
	if (setjmp(here) == 0)
		parse(context);
	way_out = NULL;
}

void *json_guard_allocate(size_t size)
{
	void *memory = has_failed ? NULL : malloc(size);

	has_failed = is_guarded && !memory;
	if (!memory && way_out)
		longjmp(*way_out, 1);
	return memory;
}
