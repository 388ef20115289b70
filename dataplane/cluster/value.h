/* A last value as its stream keeps it. docs/cluster-format.md gives the format. */
#pragma once

#include "cluster/record.h"

#define VALUE_VERSION 1
#define VALUE_HEAD_BYTES 25

struct value {
	struct position position; /* of its message in the log */
	uint64_t expiry_ms; /* since 1970; 0 is never */
	struct bytes record; /* with that one message */
};

/* `value->record` is left out: the caller writes that next. */
void value_put_head(struct writer *out, const struct value *value);
/* The record points into `stored`. False if it is cut short or of another version. */
bool value_split(struct bytes stored, struct value *value);
/* Gives its message, with a reference. Returns as record_open() does. */
int value_read_batch(const struct value *value, struct bytes room, uint64_t node, struct heap *heap,
		     struct batch **batch);

/* The clock of expiries. */
uint64_t value_clock_ms(void);

static inline bool value_has_expired(const struct value *value, uint64_t now_ms)
{
	return value->expiry_ms && value->expiry_ms <= now_ms;
}

/* Whether a value at `kept` stays when one at `offered` comes. `epoch` is the log's own. */
static inline bool value_outranks(struct position kept, struct position offered, uint64_t epoch)
{
	return kept.epoch == offered.epoch ? kept.sequence >= offered.sequence
					   : kept.epoch == epoch;
}
