/* What a request's path says of a static file: where it is, and its type. */
#pragma once

#include "base/writer.h"

/* Writes the path beneath the root, and a zero after it. `target` is percent-encoded, and starts
 * with a slash. Returns 0, -EINVAL for broken encoding, or -ENOENT for what is never served. */
int static_path(struct writer *out, struct bytes target);

const char *static_type(const char *path);
