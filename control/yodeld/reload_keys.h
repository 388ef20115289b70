/* Rotating the keys of tokens. */
#pragma once

#include "control/yodeld/reload.h"

extern const struct reload_part reload_keys;
