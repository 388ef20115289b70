/* Counters of the packet layer and its ports. */
#pragma once

#define BYPASS_COUNTERS(X)
