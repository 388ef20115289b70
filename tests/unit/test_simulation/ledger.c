/* The truth: every message that a client made up, and where it was stored. */
#include <stdio.h>

#include "core/member.h"
#include "tests/unit/test_simulation/world.h"

#define INDEX_DIGITS 5

const char *const room_names[ROOMS] = { "red", "green", "blue" };

unsigned ledger_room(struct world *world, struct bytes name)
{
	unsigned room = 0;

	while (room < ROOMS - 1 && !bytes_equal(name, bytes_of_text(room_names[room])))
		room++;
	expect(world, bytes_equal(name, bytes_of_text(room_names[room])));
	return room;
}

struct message *ledger_invent(struct world *world, unsigned room, size_t len_max)
{
	struct ledger *ledger = &world->ledger;
	size_t padding = dice_roll(&world->dice, chance_in(world, 8) ? len_max - INDEX_DIGITS : 60);

	expect(world, ledger->count < MESSAGES_MAX);
	ledger->messages[ledger->count] =
		(struct message){ .room = room, .len = INDEX_DIGITS + padding };
	return &ledger->messages[ledger->count++];
}

struct bytes ledger_text(const struct world *world, const struct message *message)
{
	static char text[TEXT_MAX];
	unsigned index = (unsigned)(message - world->ledger.messages);

	snprintf(text, sizeof(text), "%0*u", INDEX_DIGITS, index);
	memset(text + INDEX_DIGITS, 'a' + (int)(index % 26), message->len - INDEX_DIGITS);
	return bytes_of(text, message->len);
}

static struct message *find(struct world *world, unsigned room, struct bytes text)
{
	char digits[INDEX_DIGITS + 1] = "";
	struct message *message;

	bytes_copy(digits, bytes_of(text.data, MIN(text.len, INDEX_DIGITS)));
	message = &world->ledger.messages[strtoul(digits, NULL, 10) % MESSAGES_MAX];
	expect(world, message->len && message->room == room);
	expect(world, bytes_equal(text, ledger_text(world, message)));
	return message;
}

const struct message *ledger_recognise(struct world *world, unsigned room, struct bytes text)
{
	const struct message *message = find(world, room, text);

	expect(world, message->is_stored);
	return message;
}

const struct message *ledger_at(struct world *world, unsigned room, struct position position)
{
	unsigned place = world->ledger.room_len[room];

	do
		expect(world, place-- > 0);
	while (memcmp(&world->ledger.rooms[room][place]->position, &position, sizeof(position)) !=
	       0);
	return world->ledger.rooms[room][place];
}

void ledger_check_order(struct world *world, const struct message **newest_from,
			const struct message *message)
{
	const struct message **newest = &newest_from[message->sender_id];

	if (message->is_loose)
		return;
	expect(world, !*newest || *newest < message);
	*newest = message;
}

static void store(struct world *world, struct message *message, struct position position,
		  uint64_t sender_id)
{
	struct ledger *ledger = &world->ledger;
	unsigned place = ledger->room_len[message->room]++;
	struct position before = { 0 };

	if (place)
		before = ledger->rooms[message->room][place - 1]->position;
	expect(world, !message->is_stored && sender_id < SESSIONS_MAX);
	expect(world,
	       position.sequence == (position.epoch == before.epoch ? before.sequence + 1 : 1));
	message->is_stored = true;
	message->stored_step = world->step;
	message->place = place;
	message->position = position;
	message->sender_id = sender_id;
	ledger->rooms[message->room][place] = message;
	ledger_check_order(world, ledger->newest_from, message);
}

/* The witness's format frames nothing, so no limit ever applies to it. */
static void witness(const struct shard *shard, struct excerpt excerpt, struct writer *out UNUSED)
{
	struct world *world = container_of(shard->settings, struct world, rig.settings);
	unsigned room = ledger_room(world, batch_room(excerpt.batch));

	while (excerpt.count) {
		struct position position = excerpt.position;

		store(world, find(world, room, excerpt_take(&excerpt)), position,
		      excerpt.batch->sender_id);
	}
}

static void end_when_closed(struct session *session)
{
	if (session->state != SESSION_OPEN)
		session_destroy(session);
}

static void ignore(struct session *session UNUSED)
{
}

/* It joins by a pattern, which keeps no room alive. */
void ledger_start(struct world *world)
{
	static const struct format format = { .messages = witness };
	static const struct codec codec = { .format = &format };
	static const struct transport transport = { .flush = end_when_closed, .resume = ignore };
	struct join_request everything = { .room = bytes_of_text("*"), .is_pattern = true };
	struct session *session = &world->ledger.witness;

	expect(world, session_open(session, rig_shard(&world->rig, world->workers), &transport,
				   &codec, &world->rig.listeners[RIG_CHAT_TCP], true));
	expect(world, member_join(session, &everything) == REFUSAL_NONE);
}

void ledger_catch_up(struct world *world)
{
	shard_catch_up(rig_shard(&world->rig, world->workers));
}

void ledger_audit(struct world *world)
{
	for (unsigned i = 0; i < world->ledger.count; i++) {
		const struct message *message = &world->ledger.messages[i];

		expect(world, !message->is_stored || !message->must_not_be_stored);
	}
}
