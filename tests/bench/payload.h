/* The messages that yodel-bench sends. Each is a function of its sender and its sequence number,
 * so a receiver can check every byte with no copy to compare against. They are lower-case letters
 * only, which every protocol carries unchanged. */
#pragma once

#include "base/bytes.h"
#include "base/macros.h"

#define PAYLOAD_MIN 16
#define PAYLOAD_MAX (16 * MIB)

struct stamp {
	uint32_t sender;
	uint32_t sequence; /* its low bits */
};

/* Call once, with the size of the largest message, before the others. */
void payload_prepare(size_t size);

void payload_fill(uint8_t *payload, size_t size, struct stamp stamp);
/* Whether `payload` is just what payload_fill() gives for `size` and some stamp, and which. */
bool payload_check(struct bytes payload, size_t size, struct stamp *stamp);

/* For messages whose sequences rise by one from `stamp`. The check returns how many are right
 * before the first that is not. */
void payload_fill_train(uint8_t *const *payloads, unsigned count, size_t size, struct stamp stamp);
unsigned payload_check_train(const struct bytes *payloads, unsigned count, size_t size,
			     struct stamp stamp);
