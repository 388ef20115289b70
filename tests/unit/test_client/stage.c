#include "tests/unit/test_client/stage.h"

#include <inttypes.h>
#include <stdio.h>

#include "tests/unit/support/fake_link.h"
#include "tests/unit/support/unit.h"

#define PACKETS_MAX 2048

struct stage stage;

static struct packet {
	bool is_for_server;
	uint16_t port;
	size_t len;
	uint8_t data[WIRE_DATAGRAM_DEFAULT];
} packets[PACKETS_MAX];
static size_t packets_sent, packets_carried;

static void post(bool is_for_server, uint16_t port, struct bytes head, struct bytes body)
{
	struct packet *packet = &packets[packets_sent % PACKETS_MAX];

	if (dice_chance(&stage.dice, stage.loss_percent))
		return;
	assert_true(++packets_sent - packets_carried < PACKETS_MAX);
	*packet = (struct packet){ is_for_server, port, .len = head.len + body.len };
	assert_true(packet->len <= sizeof(packet->data));
	bytes_copy(bytes_copy(packet->data, head), body);
}

static void send_from_server(struct rig *rig UNUSED, const struct datagram *datagram)
{
	post(false, datagram->flow.remote.port, datagram->payload, bytes_of(NULL, 0));
}

static void send_from_client(struct client *client, struct bytes head, struct bytes body)
{
	struct player *player = container_of(client, struct player, client);

	if (!player->is_mute)
		post(true, player->port, head, body);
}

static void fill_random(struct client *client UNUSED, void *bytes, size_t len)
{
	dice_fill(&stage.dice, bytes, len);
}

static void carry(const struct packet *packet)
{
	struct player *player = packet->port == stage.ann.port ? &stage.ann : &stage.bob;
	struct ip loopback = ip_from_v4((uint8_t[]){ 127, 0, 0, 1 });
	const struct datagram datagram = { { .listener = &stage.rig.listeners[RIG_CHAT_UDP],
					     .local = loopback,
					     .remote = { loopback, packet->port } },
					   bytes_of(packet->data, packet->len) };

	if (packet->is_for_server)
		datagram_received(rig_shard(&stage.rig, 0), &datagram);
	else if (player->port == packet->port && !player->is_deaf)
		client_receive(&player->client, datagram.payload, stage.rig.now_ns);
}

/* A client gets a turn only when it is due or a packet has moved, so a wrong deadline shows. */
static void take_turn(struct player *player, bool has_traffic)
{
	if (has_traffic || client_deadline_ns(&player->client) <= stage.rig.now_ns)
		client_advance(&player->client, stage.rig.now_ns);
}

void stage_run(uint64_t ns)
{
	for (uint64_t step = 0; step < ns / NS_PER_MS; step++) {
		bool has_traffic = packets_carried < packets_sent;

		for (size_t end = packets_sent; packets_carried < end; packets_carried++)
			carry(&packets[packets_carried % PACKETS_MAX]);
		take_turn(&stage.ann, has_traffic);
		take_turn(&stage.bob, has_traffic);
		rig_advance(&stage.rig, NS_PER_MS);
	}
}

static void note(struct player *player, struct bytes word, const char *separator)
{
	size_t room = sizeof(player->notes) - player->notes_len;

	if (word.len && word.len + strlen(separator) < room)
		player->notes_len += (size_t)sprintf(player->notes + player->notes_len, "%s%.*s",
						     separator, (int)word.len, word.data);
}

static void on_event(void *context, const struct yodel_event *event)
{
	static const char *const names[] = {
		"",	"connected", "disconnected", "closed",	"joined",  "join-refused",
		"gap",	"message",   "too-large",    "came",	"went",	   "member",
		"last", "published", "done",	     "refused", "unknown",
	};
	struct player *player = context;
	char tag[32];

	snprintf(tag, sizeof(tag), "#%" PRIu64, event->tag);
	note(player,
	     bytes_of_text(event->flags & YODEL_EVENT_RESUMED ? "resumed" : names[event->type]),
	     "");
	note(player, bytes_of_text(event->pattern), " ");
	note(player, bytes_of(event->room, event->room_len), " ");
	note(player, bytes_of_text(event->name), " ");
	note(player, bytes_of(event->data, event->data ? event->len : 0), " ");
	note(player, bytes_of_text(event->tag ? tag : ""), " ");
	note(player, bytes_of_text("; "), "");
	player->last = *event;
	if (player->react)
		player->react(player, event);
}

const char *stage_notes(struct player *player)
{
	stage_run(300 * NS_PER_MS);
	player->notes[player->notes_len] = '\0';
	player->notes_len = 0;
	return player->notes;
}

void stage_reopen(struct player *player, struct yodel_options options)
{
	static const struct client_ops ops = { send_from_client, fill_random };
	struct error error;

	if (player->client.ops)
		client_close(&player->client);
	options.handler = on_event;
	options.context = player;
	assert_int_equal(client_init(&player->client, &ops, &options, &error), 0);
}

static void start_server(void)
{
	stage.rig.on_datagram = send_from_server;
	rig_start(&stage.rig, 2);
}

void stage_restart_server(void)
{
	rig_stop(&stage.rig);
	stage.rig.secrets.first_epoch += 1000000;
	start_server();
}

static int set_up(bool is_shared)
{
	stage = (struct stage){ .dice = dice_seeded(1), .ann.port = 40001, .bob.port = 40002 };
	packets_carried = packets_sent;
	rig_init(&stage.rig);
	stage.rig.settings.datagram_timeout_ns = STAGE_TIMEOUT_NS;
	if (is_shared)
		fake_link_attach(&stage.rig);
	start_server();
	stage_reopen(&stage.ann, (struct yodel_options){ .name = "ann" });
	stage_reopen(&stage.bob, (struct yodel_options){ .name = "bob" });
	assert_string_equal(stage_notes(&stage.ann), "connected ann; ");
	assert_string_equal(stage_notes(&stage.bob), "connected bob; ");
	return 0;
}

int stage_set_up(void **state UNUSED)
{
	return set_up(false);
}

int stage_set_up_shared(void **state UNUSED)
{
	return set_up(true);
}

int stage_tear_down(void **state UNUSED)
{
	client_close(&stage.ann.client);
	client_close(&stage.bob.client);
	assert_int_equal(stage.ann.client.queued_bytes + stage.bob.client.queued_bytes, 0);
	if (stage.rig.uplink)
		fake_link_stop();
	else
		rig_stop(&stage.rig);
	return 0;
}
