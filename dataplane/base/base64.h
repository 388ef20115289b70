/* Base64 as in RFC 4648: the standard alphabet, padded, on one line. */
#pragma once

#include "base/writer.h"

void base64_put(struct writer *out, struct bytes bytes);
