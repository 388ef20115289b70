#include "proto/datagram/parity.h"

/* A shorter body counts as if zeros followed it. */
static void add_bytes(struct parity *parity, struct bytes body)
{
	uint8_t *restrict sum = parity->sum;
	size_t done = 0;

	if (body.len > parity->len) {
		memset(sum + parity->len, 0, body.len - parity->len);
		parity->len = (uint16_t)body.len;
	}
	for (uint64_t ours, theirs; done + sizeof(ours) <= body.len; done += sizeof(ours)) {
		memcpy(&ours, sum + done, sizeof(ours));
		memcpy(&theirs, body.data + done, sizeof(theirs));
		ours ^= theirs;
		memcpy(sum + done, &ours, sizeof(ours));
	}
	for (; done < body.len; done++)
		sum[done] ^= body.data[done];
}

void parity_add(struct parity *parity, unsigned place, struct bytes body)
{
	parity->places |= UINT32_C(1) << (place - 1);
	parity->lengths ^= (uint16_t)body.len;
	add_bytes(parity, body);
}

struct bytes parity_recover(struct parity *parity, const struct wire_packet *packet,
			    uint32_t *sequence)
{
	unsigned missing = (unsigned)__builtin_ctzll(~(uint64_t)parity->places);
	struct bytes frames = bytes_of(parity->sum, parity->lengths ^ packet->lengths);

	if (parity_count(parity) + 1 != packet->group || frames.len > packet->body.len)
		return bytes_of(NULL, 0);
	add_bytes(parity, packet->body);
	*sequence = parity->first + missing;
	return wire_frames_are_whole(frames) ? frames : bytes_of(NULL, 0);
}
