#include "worker/probes.h"

/* A probe's note names its semaphore in assembly, which link-time optimisation cannot see. */
#define SEMAPHORE __attribute__((used, section(".probes")))

SEMAPHORE volatile unsigned short yodel_turn_begin_semaphore;
SEMAPHORE volatile unsigned short yodel_turn_served_semaphore;
SEMAPHORE volatile unsigned short yodel_turn_end_semaphore;
