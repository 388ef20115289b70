#include "tests/bench/payload.h"

#include <stdlib.h>

/* A prime, so that the filler differs between messages that lie a power of two apart. */
#define FILLER_OFFSETS 4093
#define EVERY_BYTE UINT64_C(0x0101010101010101)

static uint8_t filler[FILLER_OFFSETS + PAYLOAD_MAX];

void payload_prepare(size_t size)
{
	for (size_t i = 0; i < FILLER_OFFSETS + size; i++)
		filler[i] = (uint8_t)('a' + random() % 26);
}

/* Spreads a number's eight nibbles over eight bytes, as the letters a to p. */
static uint64_t to_letters(uint32_t number)
{
	uint64_t word = number;

	word = (word | word << 16) & UINT64_C(0x0000ffff0000ffff);
	word = (word | word << 8) & UINT64_C(0x00ff00ff00ff00ff);
	word = (word | word << 4) & UINT64_C(0x0f0f0f0f0f0f0f0f);
	return word + 'a' * EVERY_BYTE;
}

static uint32_t from_letters(uint64_t word)
{
	word = (word - 'a' * EVERY_BYTE) & UINT64_C(0x0f0f0f0f0f0f0f0f);
	word = (word | word >> 4) & UINT64_C(0x00ff00ff00ff00ff);
	word = (word | word >> 8) & UINT64_C(0x0000ffff0000ffff);
	return (uint32_t)(word | word >> 16);
}

static const uint8_t *filler_for(struct stamp stamp)
{
	return filler + (stamp.sequence + stamp.sender * 61) % FILLER_OFFSETS;
}

void payload_fill_train(uint8_t *const *payloads, unsigned count, size_t size, struct stamp stamp)
{
	for (unsigned i = 0; i < count; i++, stamp.sequence++) {
		const uint64_t sender = to_letters(stamp.sender),
			       sequence = to_letters(stamp.sequence);

		memcpy(payloads[i], &sender, sizeof(sender));
		memcpy(payloads[i] + sizeof(sender), &sequence, sizeof(sequence));
		memcpy(payloads[i] + PAYLOAD_MIN, filler_for(stamp), size - PAYLOAD_MIN);
	}
}

void payload_fill(uint8_t *payload, size_t size, struct stamp stamp)
{
	payload_fill_train(&payload, 1, size, stamp);
}

static inline bool has_stamp(const uint8_t *payload, size_t size, struct stamp stamp)
{
	uint64_t head[2];

	memcpy(head, payload, sizeof(head));
	return head[0] == to_letters(stamp.sender) && head[1] == to_letters(stamp.sequence) &&
	       memcmp(payload + sizeof(head), filler_for(stamp), size - sizeof(head)) == 0;
}

unsigned payload_check_train(const struct bytes *payloads, unsigned count, size_t size,
			     struct stamp stamp)
{
	unsigned right = 0;

	for (; right < count; right++, stamp.sequence++) {
		if (payloads[right].len != size || !has_stamp(payloads[right].data, size, stamp))
			break;
	}
	return right;
}

bool payload_check(struct bytes payload, size_t size, struct stamp *stamp)
{
	uint64_t head[2];

	if (payload.len != size)
		return false;
	memcpy(head, payload.data, sizeof(head));
	*stamp = (struct stamp){ from_letters(head[0]), from_letters(head[1]) };
	return has_stamp(payload.data, size, *stamp);
}
