/* A line-chat client that types in fragments, reads in fits, and hangs up at random. */
#include "tests/unit/test_simulation/world.h"

static bool take_prefix(struct bytes *line, const char *prefix)
{
	size_t len = strlen(prefix);

	if (line->len < len || memcmp(line->data, prefix, len) != 0)
		return false;
	*line = bytes_after(*line, len);
	return true;
}

static struct bytes take_until(struct world *world, struct bytes *line, char end)
{
	const uint8_t *found = memchr(line->data, end, line->len);
	struct bytes taken = bytes_of(line->data, found ? (size_t)(found - line->data) : 0);

	expect(world, found);
	*line = bytes_after(*line, taken.len + 1);
	return taken;
}

/* The place of the next message that the typist is owed, which is not one of its own. */
static unsigned next_owed(const struct ledger *ledger, const struct typist *typist, unsigned room)
{
	unsigned place = typist->next_place[room];

	while (place < ledger->room_len[room] &&
	       ledger->rooms[room][place]->sender_id == typist->id)
		place++;
	return place;
}

/* The join happened some time before its notice was read, so the first message may be older. */
static void read_message(struct world *world, struct typist *typist, struct bytes line)
{
	unsigned room = ledger_room(world, take_until(world, &line, ']'));
	unsigned owed = next_owed(&world->ledger, typist, room);
	const struct message *message;

	take_until(world, &line, ':');
	message = ledger_recognise(world, room, bytes_after(line, 1));
	expect(world, typist->is_joined[room] && message->sender_id != typist->id);
	expect(world, typist->has_heard[room] ? message->place == owed : message->place <= owed);
	ledger_check_order(world, typist->newest_from, message);
	typist->has_heard[room] = true;
	typist->next_place[room] = message->place + 1;
}

static void read_line(struct world *world, struct typist *typist, struct bytes line)
{
	expect(world, !typist->was_told_why);
	if (take_prefix(&line, "[")) {
		read_message(world, typist, line);
	} else if (take_prefix(&line, "* joined ")) {
		unsigned room = ledger_room(world, take_until(world, &line, ' '));

		typist->is_joined[room] = true;
		typist->next_place[room] = world->ledger.room_len[room];
	} else if (take_prefix(&line, "! closing: ")) {
		expect(world, typist->has_stalled || !world->is_roomy);
		typist->was_told_why = true;
	} else {
		expect(world, take_prefix(&line, "* "));
	}
}

static void read_lines(struct world *world, struct typist *typist)
{
	const struct rig_stream *stream = typist->stream;

	while (typist->read_len < stream->received_len) {
		const char *start = stream->received + typist->read_len, *end = strchr(start, '\n');

		if (!end)
			return;
		read_line(world, typist, bytes_of(start, (size_t)(end - start)));
		typist->read_len += (size_t)(end - start) + 1;
	}
}

static void type_message(struct world *world, struct typist *typist)
{
	unsigned room = dice_roll(&world->dice, ROOMS);
	struct writer out = writer_over(typist->unsent, sizeof(typist->unsent));
	struct message *message;

	if (typist->unsent_len + 2 * (size_t)TEXT_MAX > sizeof(typist->unsent))
		return;
	message = ledger_invent(world, room, TEXT_MAX);
	message->typist_id = typist->id;
	out.len = typist->unsent_len;
	writer_text(&out, "/join ");
	writer_text(&out, room_names[room]);
	writer_u8(&out, '\n');
	writer_put(&out, ledger_text(world, message));
	writer_u8(&out, '\n');
	typist->unsent_len = out.len;
}

static void transmit(struct world *world, struct typist *typist)
{
	size_t len = chance_in(world, 3) ? dice_roll(&world->dice, typist->unsent_len + 1)
					 : typist->unsent_len;

	if (len == 0 || !stream_wants_input(&typist->stream->stream))
		return;
	stream_received(&typist->stream->stream, bytes_of(typist->unsent, len));
	typist->unsent_len -= len;
	memmove(typist->unsent, typist->unsent + len, typist->unsent_len);
}

static void act(struct world *world, struct typist *typist)
{
	struct rig_stream *stream = typist->stream;

	if (chance_in(world, 30))
		for (unsigned burst = dice_roll(&world->dice, 10); burst; burst--)
			type_message(world, typist);
	transmit(world, typist);
	if (chance_in(world, 400)) {
		typist->has_stalled = true;
		rig_set_window(stream, dice_roll(&world->dice, 500));
	} else if (stream->window != SIZE_MAX && (world->is_healing || chance_in(world, 300))) {
		rig_set_window(stream, SIZE_MAX);
	}
	if (chance_in(world, 1500)) {
		typist->has_hung_up = true;
		session_abort(&stream->stream.session);
	}
}

static void reconnect(struct world *world, struct typist *typist)
{
	unsigned worker = dice_roll(&world->dice, world->workers);

	/* Only a shortage of memory can take the reason away from a client that would read it. */
	expect(world, !typist->stream || typist->has_hung_up || typist->was_told_why ||
			      world->rig.settings.memory_bytes < GIB);
	memset(typist, 0, sizeof(*typist));
	typist->stream = rig_connect(&world->rig, worker, RIG_CHAT_TCP, true);
	typist->id = typist->stream->stream.session.id;
}

void typist_step(struct world *world, struct typist *typist)
{
	ledger_catch_up(world);
	if (typist->stream)
		read_lines(world, typist);
	if (!typist->stream || typist->stream->is_gone)
		reconnect(world, typist);
	if (worker_is_stalled(world, typist->stream->shard->index))
		return;
	rig_shard(&world->rig, typist->stream->shard->index);
	act(world, typist);
}

/* A connection that is still open has had all that it typed stored, and has heard all the rest. */
bool typist_is_content(const struct world *world, const struct typist *typist)
{
	const struct ledger *ledger = &world->ledger;

	for (unsigned i = 0; i < ledger->count; i++)
		if (ledger->messages[i].typist_id == typist->id && !ledger->messages[i].is_stored)
			return false;
	for (unsigned room = 0; room < ROOMS; room++)
		if (typist->is_joined[room] &&
		    next_owed(ledger, typist, room) < ledger->room_len[room])
			return false;
	return true;
}
