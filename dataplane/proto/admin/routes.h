/* The admin service: read-only HTTP for operators and their monitoring. */
#pragma once

#include "core/codec.h"

extern const struct codec admin_codec;
