#include "tests/unit/support/probe.h"

#include "tests/unit/support/unit.h"

static struct receipt last_receipt;

static void frame_messages(const struct shard *shard UNUSED, struct excerpt excerpt,
			   struct writer *out)
{
	while (excerpt.count) {
		writer_put(out, excerpt.pattern);
		writer_text(out, excerpt.pattern.len ? ">" : "");
		writer_put(out, batch_room(excerpt.batch));
		writer_u8(out, '#');
		writer_decimal(out, excerpt.position.sequence);
		writer_u8(out, ' ');
		writer_put(out, excerpt_take(&excerpt));
		writer_u8(out, '\n');
	}
}

static void frame_presence(const struct batch *notice, struct writer *out)
{
	writer_u8(out, notice->kind == BATCH_JOINED ? '+' : '-');
	writer_put(out, batch_sender(notice));
	writer_u8(out, '\n');
}

static void on_published(struct session *session, const struct receipt *receipt)
{
	last_receipt = *receipt;
	if (!receipt->refusal)
		return;
	session_write(session, bytes_of_text("refused: "));
	session_write(session, bytes_of_text(refusal_text(receipt->refusal)));
	session_write(session, bytes_of_text("\n"));
}

static void on_joined(struct session *session, const struct admission *admission)
{
	uint8_t buffer[512];
	struct writer out = writer_over(buffer, sizeof(buffer));

	writer_text(&out, "joined ");
	writer_put(&out, admission->room);
	writer_u8(&out, '@');
	writer_decimal(&out, admission->position.sequence);
	writer_text(&out, admission->gap ? " gap\n" : "\n");
	session_write(session, writer_bytes(&out));
}

static void on_farewell(struct session *session, enum close_reason reason)
{
	session_write_farewell(session, bytes_of_text("closed: "));
	session_write_farewell(session, bytes_of_text(close_reason_text(reason)));
	session_write_farewell(session, bytes_of_text("\n"));
}

struct rig_stream *probe_connect(struct rig *rig, unsigned worker)
{
	static const struct format format = { frame_messages, frame_presence };
	static const struct codec codec = {
		.format = &format,
		.published = on_published,
		.joined = on_joined,
		.farewell = on_farewell,
	};
	struct rig_stream *probe = rig_connect(rig, worker, RIG_ECHO_TCP, true);

	assert_non_null(probe);
	probe->stream.session.codec = &codec;
	return probe;
}

struct session *probe_session(struct rig *rig, struct rig_stream *probe)
{
	assert_false(probe->is_gone);
	rig_shard(rig, probe->shard->index);
	return &probe->stream.session;
}

enum refusal probe_join_with(struct rig *rig, struct rig_stream *probe, const char *room,
			     struct join_request request)
{
	enum refusal refusal;

	request.room = bytes_of_text(room);
	refusal = member_join(probe_session(rig, probe), &request);
	rig_settle(rig);
	return refusal;
}

struct rig_stream *probe_member(struct rig *rig, unsigned worker, const char *room)
{
	struct rig_stream *probe = probe_connect(rig, worker);

	assert_int_equal(probe_join_with(rig, probe, room, (struct join_request){ 0 }),
			 REFUSAL_NONE);
	rig_take(probe);
	return probe;
}

struct receipt probe_publish_with(struct rig *rig, struct rig_stream *probe,
				  struct publication publication)
{
	last_receipt.count = 0;
	publish(probe_session(rig, probe), &publication);
	rig_settle(rig);
	assert_int_not_equal(last_receipt.count, 0);
	return last_receipt;
}

static struct publication text_to(const char *room, const char *text)
{
	return (struct publication){ .room = bytes_of_text(room), .message = bytes_of_text(text) };
}

struct receipt probe_publish(struct rig *rig, struct rig_stream *probe, const char *room,
			     const char *text)
{
	return probe_publish_with(rig, probe, text_to(room, text));
}

void probe_draft(struct rig *rig, struct rig_stream *probe, const char *room, const char *text)
{
	struct publication publication = text_to(room, text);

	publish(probe_session(rig, probe), &publication);
}

const char *probe_filler(size_t len)
{
	static char text[2 * MIB];

	assert_true(len < sizeof(text));
	memset(text, 'x', len);
	text[len] = '\0';
	return text;
}
