/* The two socket engines. They behave alike, and differ in how they talk to the kernel. */
#pragma once

#include "worker/engine.h"

/* "uring". Where io_uring cannot be used, open() names the cause and the remedy. */
extern const struct engine_ops uring_engine;
/* "epoll". It ignores the engine options. */
extern const struct engine_ops epoll_engine;
