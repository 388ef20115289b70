/* cmocka, the headers that must precede it, and a few assertions of our own. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define assert_contains(text, part) \
	do { \
		const char *whole = (text); \
		if (!strstr(whole, part)) \
			fail_msg("\"%s\" does not contain \"%s\"", whole, part); \
	} while (0)
