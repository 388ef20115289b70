/* The references of keys, commands and counters, written from the tables that the code runs on. */
#pragma once

#include <stdio.h>

/* Every key at its default, as a commented INI file. */
void reference_write_ini(FILE *out);

/* Copies a Markdown page, and writes afresh the table after each <!-- generated: NAME --> line, up
 * to the next <!-- end --> line. NAME is keys, commands or counters. Returns how many tables it
 * wrote, or -EINVAL for a marker that is unknown or has no end. */
int reference_refresh(FILE *page, FILE *out);
