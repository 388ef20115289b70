/* Files that are built into the program, and their responses.
 *
 * Threading: an asset is constant, so any worker may send it.
 */
#pragma once

#include "proto/http/request.h"

#define ASSET_HTML "text/html; charset=utf-8"
#define ASSET_CSS "text/css; charset=utf-8"
#define ASSET_JS "text/javascript; charset=utf-8"
#define ASSET_SVG "image/svg+xml"

struct asset {
	const char *type;
	const uint8_t *start, *end;
};

/* Defines `static const struct asset name` to hold `file`, a path from the top of the tree. The
 * compiler does not report that dependency, so state it in a build.mk. The labels are global, since
 * link-time optimisation may part them from their user, so `name` must be unique. */
/* clang-format off */
#define ASSET_DEFINE(name, file, content_type)						\
	__asm__(".pushsection .rodata\n"						\
		".globl " #name "_start, " #name "_end\n"				\
		".hidden " #name "_start, " #name "_end\n"				\
		#name "_start: .incbin \"" file "\"\n"					\
		#name "_end:\n"								\
		".popsection");								\
	extern const uint8_t name##_start[] __attribute__((visibility("hidden")));	\
	extern const uint8_t name##_end[] __attribute__((visibility("hidden")));	\
	static const struct asset name = { content_type, name##_start, name##_end }
/* clang-format on */

/* Answers a GET or a HEAD, with 304 if the client has these very bytes. A page sent this way may
 * load and connect to its own origin only, and may have no inline script or style. */
void asset_send(const struct http_request *request, const struct asset *asset);
