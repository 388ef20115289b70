/* A log file, rotated by size: PATH becomes PATH.1, that becomes PATH.2, and so on. It only ever
 * holds whole lines.
 *
 * Threading: one thread at a time. These calls may wait for the disk.
 */
#pragma once

#include "base/error.h"
#include "control/log/options.h"

struct log_file;

/* What can be told about a path without being the user who will write to it. */
int log_file_check(const char *path, struct error *error);

/* Copies what it needs of the options. */
int log_file_open(const struct log_options *options, struct log_file **opened, struct error *error);
/* Harmless on NULL. */
void log_file_close(struct log_file *file);

/* Writes all of the line or none. It may be called again after a failure. */
int log_file_append(struct log_file *file, struct bytes line, struct error *error);
