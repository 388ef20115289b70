/* Who may use the control socket. The kernel's word about the peer decides, since an abstract
 * socket has no permissions. */
#pragma once

#include "base/error.h"

/* Lets in root, our own user, and the members of `group` unless that is -1. */
int access_check(int fd, int group, struct error *error);
