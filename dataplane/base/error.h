/* A failure in words. The layer that knows the cause writes it, naming the object, the cause and
 * the remedy; the top layer prints it once. */
#pragma once

#include "base/macros.h"

struct error {
	char text[512];
};

void error_format(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Describes the failure and gives `code`, a negative errno, for the caller to return. */
#define error_set(error, code, ...) \
	({ \
		int code_before_formatting = (code); \
		error_format(error, __VA_ARGS__); \
		code_before_formatting; \
	})
