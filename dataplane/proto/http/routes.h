/* The http service. */
#pragma once

#include "core/codec.h"

extern const struct codec http_codec;
