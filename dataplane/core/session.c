#include "core/session.h"

#include <inttypes.h>

#include "base/log.h"
#include "core/access.h"
#include "core/bans.h"
#include "core/member.h"
#include "core/pace.h"
#include "core/shard.h"

static _Atomic uint64_t *sessions_in_use(struct hub *hub, bool is_admin)
{
	return is_admin ? &hub->usage.admin_sessions : &hub->usage.sessions;
}

bool session_open(struct session *session, struct shard *shard, const struct transport *transport,
		  const struct codec *codec, const struct listener *listener, bool is_local)
{
	bool is_admin = listener->service->is_admin;

	if (!hub_reserve(sessions_in_use(shard->hub, is_admin), 1,
			 is_admin ? ADMIN_SESSIONS_MAX : shard->settings->connections)) {
		shard_count(shard, sessions_refused, 1);
		return false;
	}
	*session = (struct session){
		.id = shard->sessions_made++ * shard->hub->shard_count + shard->index + 1,
		.shard = shard,
		.transport = transport,
		.codec = codec,
		.may_use_rooms = listener_admits_anonymous(listener, is_local),
		.is_local = is_local,
		.is_admin = is_admin,
		.listener = (uint8_t)listener->index,
	};
	list_init(&session->in_dirty);
	list_init(&session->in_waiting);
	list_init(&session->members);
	list_init(&session->latest);
	list_append(&shard->sessions, &session->in_shard);
	shard->listener_uses[listener->index]++;
	shard->drain.admins += is_admin;
	shard_count(shard, sessions_opened, 1);
	return true;
}

void session_log_open(const struct session *session, const struct listener *listener,
		      const struct endpoint *client)
{
	log_debug("session %" PRIu64 " opens: %s on %s, from %s, on worker %u", session->id,
		  listener->service->name, listener->url,
		  client->port ? endpoint_text(client).text : "a local socket",
		  session->shard->index);
}

static void log_close(const struct session *session, const char *reason)
{
	uint8_t spare[MEMBER_NAME_MAX];
	struct bytes name;

	if (!log_takes(LOG_LEVEL_DEBUG) || session->state != SESSION_OPEN)
		return;
	name = session_name(session, spare);
	log_debug("session %" PRIu64 " (%.*s) closes: %s", session->id, (int)name.len, name.data,
		  reason);
}

static void count_close(struct shard *shard, enum close_reason reason)
{
	shard_count(shard, closed_idle, reason == CLOSE_IDLE);
	shard_count(shard, closed_no_token, reason == CLOSE_NO_TOKEN);
	shard_count(shard, closed_stalled, reason == CLOSE_STALLED);
	shard_count(shard, closed_slow, reason == CLOSE_SLOW);
	shard_count(shard, closed_memory, reason == CLOSE_MEMORY);
	shard_count(shard, closed_protocol, reason == CLOSE_PROTOCOL);
	shard_count(shard, closed_expired, reason == CLOSE_TOKEN_EXPIRED);
	shard_count(shard, closed_key_withdrawn, reason == CLOSE_KEY_WITHDRAWN);
	shard_count(shard, closed_drained, reason == CLOSE_DRAINED);
	shard_count(shard, closed_gap, reason == CLOSE_GAP);
	shard_count(shard, closed_banned, reason == CLOSE_BANNED);
	shard_count(shard, closed_kicked, reason == CLOSE_KICKED);
}

void session_close(struct session *session, enum close_reason reason)
{
	bool can_wait = reason == CLOSE_REQUESTED || reason == CLOSE_DRAINED ||
			reason == CLOSE_SHUTDOWN || reason == CLOSE_UPGRADE;

	publish_settle(session);
	if (session->state != SESSION_OPEN || !can_wait || !session->has_dossier ||
	    !dossier_puts_off_close(session, reason))
		session_close_now(session, reason);
}

void session_close_now(struct session *session, enum close_reason reason)
{
	publish_settle(session);
	if (session->state != SESSION_OPEN)
		return;
	log_close(session, close_reason_text(reason));
	session->state = SESSION_CLOSING;
	count_close(session->shard, reason);
	if (reason == CLOSE_SLOW || reason == CLOSE_MEMORY)
		output_cut(session);
	if (session->codec->farewell)
		session->codec->farewell(session, reason);
	session_mark_dirty(session);
}

void session_abort(struct session *session)
{
	log_close(session, "the connection broke, or was cut off");
	session->state = SESSION_ABORTED;
	output_cut(session);
	session_mark_dirty(session);
}

void session_destroy(struct session *session)
{
	struct shard *shard = session->shard;

	log_close(session, "it was refused, or cut off");
	session->state = SESSION_ABORTED;
	publish_settle(session);
	member_leave_all(session);
	pace_forget(session);
	if (session->has_dossier)
		dossier_forget(session);
	output_clear(session);
	access_free_name(session, session->name);
	list_remove(&session->in_dirty);
	list_remove(&session->in_waiting);
	list_remove(&session->in_shard);
	drain_forget(session);
	session->id = 0;
	shard->listener_uses[session->listener]--;
	--*sessions_in_use(shard->hub, session->is_admin);
	shard_count(shard, sessions_closed, 1);
}

/* The limit is on what already waits, so one large message never makes a healthy member slow. */
static bool has_room_for_output(struct session *session)
{
	if (session->state != SESSION_OPEN)
		return false;
	if (session->output.unsent < session->shard->settings->backlog_bytes)
		return true;
	session_close(session, CLOSE_SLOW);
	return false;
}

static bool note_output(struct session *session, bool was_queued)
{
	if (was_queued)
		session_mark_dirty(session);
	else
		session_close(session, CLOSE_MEMORY);
	return was_queued;
}

void session_write(struct session *session, struct bytes frames)
{
	publish_settle(session);
	if (has_room_for_output(session))
		note_output(session, output_copy(session, frames));
}

struct writer session_write_in_place(struct session *session, size_t len)
{
	uint8_t *room = NULL;

	publish_settle(session);
	if (has_room_for_output(session)) {
		room = output_extend(session, len);
		note_output(session, room != NULL);
	}
	return writer_over(room, room ? len : 0);
}

void session_write_farewell(struct session *session, struct bytes frames)
{
	if (!output_copy(session, frames))
		session_abort(session);
}

bool session_share(struct session *session, struct block *block)
{
	return has_room_for_output(session) && note_output(session, output_share(session, block));
}

/* Not done at the moment of closing, when a fan-out or the codec may be using what it frees. */
static void wind_down(struct session *session)
{
	session->wound_down = true;
	member_leave_all(session);
	list_remove(&session->in_waiting);
	session->transport->resume(session);
}

void session_flush(struct session *session)
{
	if (session->state != SESSION_OPEN && !session->wound_down)
		wind_down(session);
	list_remove(&session->in_dirty);
	memory_note_holder(&session->shard->memory, session->pinned);
	session->transport->flush(session);
}

void session_mark_dirty(struct session *session)
{
	if (!list_is_linked(&session->in_dirty))
		list_append(&session->shard->flushes.prompt, &session->in_dirty);
}

void session_resume_later(struct session *session)
{
	list_move_to_end(&session->shard->resumable, &session->in_waiting);
}

void session_charge(struct session *session, size_t size)
{
	session->pinned += size;
	session->shard->memory.held += size;
}

void session_discharge(struct session *session, size_t size)
{
	session->pinned -= size;
	session->shard->memory.held -= size;
}

void *session_alloc(struct session *session, size_t size)
{
	void *memory = heap_alloc(&session->shard->heap, size);

	if (memory)
		session_charge(session, heap_size_of(memory));
	return memory;
}

void session_free(struct session *session, void *memory)
{
	session_discharge(session, memory ? heap_size_of(memory) : 0);
	heap_free(&session->shard->heap, memory);
}

struct bytes session_name(const struct session *session, uint8_t spare[MEMBER_NAME_MAX])
{
	return name_text(session->name, session->id, spare);
}

void session_adopt_name(struct session *session, struct name *name)
{
	struct name *old = session->name;

	session->name = name;
	member_rename_all(session, old);
	access_free_name(session, old);
}

void session_forget_name(struct session *session)
{
	publish_settle(session);
	if (session->name && !session->name->is_vouched)
		session_adopt_name(session, NULL);
}

/* Not every protocol can show whether a token vouched for a name, so the name itself does. */
static struct bytes mark_as_guests(struct bytes name, uint8_t spare[MEMBER_NAME_MAX + 1])
{
	if (name_is_marked(name) || !name_is_valid(name))
		return name;
	spare[0] = GUEST_MARK;
	bytes_copy(spare + 1, name);
	return bytes_of(spare, name.len + 1);
}

enum refusal session_rename(struct session *session, struct bytes name)
{
	struct shard *shard = session->shard;
	uint8_t spare[MEMBER_NAME_MAX + 1];
	struct name *renamed;

	publish_settle(session);
	if (name_is_vouched(session->name))
		return bytes_equal(name, session_name(session, spare))
			       ? REFUSAL_NONE
			       : refuse(shard, REFUSAL_NAME_FIXED);
	if (shard_takes_tokens(shard))
		name = mark_as_guests(name, spare);
	if (!name_is_valid(name))
		return refuse(shard, REFUSAL_BAD_NAME);
	if (bans_cover(shard->bans, name, shard->now_ns))
		return refuse(shard, REFUSAL_BANNED);
	renamed = name_new(&shard->heap, name);
	if (!renamed)
		return refuse(shard, REFUSAL_NO_MEMORY);
	session_adopt_name(session, renamed);
	return REFUSAL_NONE;
}

enum refusal session_check_room(struct session *session, struct bytes room)
{
	if (!access_is_admitted(session))
		return refuse(session->shard, REFUSAL_DENIED);
	if (room.len == 0 || room.len > ROOM_NAME_MAX)
		return refuse(session->shard, REFUSAL_BAD_ROOM);
	return REFUSAL_NONE;
}
