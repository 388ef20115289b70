/* Chat on a stream, in lines of text, for people with `nc`. docs/chat.md describes it. */
#pragma once

#include "core/codec.h"

extern const struct codec line_codec;
