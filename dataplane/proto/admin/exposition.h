/* The syntax of Prometheus's text format: a family's heading, and then its samples.
 *
 * Nothing is escaped, since no name, help or label is a client's text.
 */
#pragma once

#include "base/writer.h"

struct exposition {
	struct writer *out;
	bool is_reference; /* write a row of a Markdown table for each family, and no samples */
	struct writer name; /* of the family, which exposition_name() starts */
	uint8_t name_buffer[96];
	const char *label;
};

/* Starts a family's name, behind the product's prefix. The caller may add to it. */
void exposition_name(struct exposition *page, const char *first, const char *second);
/* `label` is what tells its samples apart, or NULL if it has only one. */
void exposition_family(struct exposition *page, const char *type, const char *label,
		       const char *help);

struct sample {
	const char *suffix; /* of the family's name; may be NULL */
	const char *label_value; /* NULL for no label */
	uint64_t value;
	bool is_ns; /* it is written in seconds */
};

void exposition_sample(struct exposition *page, struct sample sample);
/* Exactly, and with no trailing zero. */
void exposition_put_seconds(struct writer *out, uint64_t ns);
