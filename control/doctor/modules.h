/* What the running kernel's list of modules says. Nothing here loads one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether the kernel has a module of this name that it has not loaded. `name` is its file's, as in
 * vfio-pci. */
bool module_is_waiting(const char *name);

/* Finds the module that takes a device with this modalias, and leaves `name` alone if none does. */
void module_find_for(const char *modalias, char *name, size_t capacity);
