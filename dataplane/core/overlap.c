#include "core/overlap.h"

#define SEVERAL 2

/* With delivery = latest, the member's message waits apart from the session's other output. */
static bool may_overlap(const struct member *member)
{
	return member->session->member_count > 1 && !member->latest;
}

/* Returns whether any session has now been reached several times. */
static bool mark(const struct audience *audience)
{
	bool found = false;

	for (uint32_t seat = 0; seat < audience->count; seat++) {
		struct session *session = audience->seats[seat]->session;

		if (!may_overlap(audience->seats[seat]))
			continue;
		found |= session->times_reached > 0;
		session->times_reached = session->times_reached ? SEVERAL : 1;
	}
	return found;
}

static void seat_first(struct audience *audience)
{
	for (uint32_t seat = 0; seat < audience->count; seat++) {
		const struct member *member = audience->seats[seat];

		if (may_overlap(member) && member->session->times_reached == SEVERAL)
			audience_swap_seats(audience, seat, audience->overlapping++);
	}
}

static void unmark(const struct audience *audience)
{
	for (uint32_t seat = 0; seat < audience->count; seat++)
		audience->seats[seat]->session->times_reached = 0;
}

bool overlap_find(struct audience *reached)
{
	struct audience *audience;
	bool found = false;

	if (!reached || !reached->next_reached)
		return false;
	for (audience = reached; audience; audience = audience->next_reached)
		found |= mark(audience);
	for (audience = reached; found && audience; audience = audience->next_reached)
		seat_first(audience);
	for (audience = reached; audience; audience = audience->next_reached)
		unmark(audience);
	return found;
}
