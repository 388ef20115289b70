#include "core/publish.h"

#include "core/access.h"
#include "core/history.h"
#include "core/last_value.h"
#include "core/pace.h"
#include "core/parcel.h"

/* It cannot be paused as a session is, so it gets far more credit than one. */
#define OPERATOR_CREDIT_BYTES (16 * MIB)

static struct batch *new_batch(struct session *session, struct bytes room, uint32_t count,
			       size_t body_len)
{
	uint8_t spare[MEMBER_NAME_MAX];
	struct batch *batch =
		batch_new(&session->shard->heap, room, session_name(session, spare), body_len);

	if (!batch)
		return NULL;
	batch->count = count;
	batch->time_ns = session->shard->now_ns;
	batch->sender_id = session->id;
	batch->vouched = name_is_vouched(session->name);
	return batch;
}

/* All that can fail comes first, so that a refused batch leaves no trace. */
static enum refusal order_locked(struct room_lock *lock, struct session *session,
				 struct batch *batch, const struct publication *how)
{
	struct shard *shard = lock->shard;
	enum refusal refusal = room_ensure(lock, batch_room(batch));
	struct room *room = lock->room;
	struct parcel *parcel;

	if (refusal)
		return refusal;
	if (how->space == SPACE_ROOMS)
		interests_refresh(shard->hub->interests, room_name(room), &room->patterns);
	if (!parcel_prepare(lock, batch, &parcel))
		return REFUSAL_NO_MEMORY;
	refusal = how->is_last_value ? last_value_set(lock, batch, how->lifetime_ns) : REFUSAL_NONE;
	if (refusal) {
		heap_free(&shard->heap, parcel);
		return refusal;
	}

	batch->first = (struct position){ room->newest.epoch, room->newest.sequence + 1 };
	room->newest.sequence += batch->count;
	history_append(lock, batch);
	if (parcel)
		parcel_post(lock, parcel, session, batch);
	return REFUSAL_NONE;
}

static void count_batch(struct shard *shard, uint64_t hash, const struct batch *batch,
			uint32_t receivers)
{
	const struct room_traffic traffic = {
		.hash = hash,
		.name = batch_room(batch),
		.messages = batch->count,
		.bytes = batch->body_len - batch->count * BATCH_LENGTH_BYTES,
		.members = receivers,
	};

	shard_count(shard, messages_published, batch->count);
	shard_count(shard, batches_published, 1);
	busiest_note(&shard->vitals.busiest, &traffic);
}

/* Takes the batch. */
static void order(struct session *session, struct batch *batch, const struct publication *how,
		  struct receipt *receipt)
{
	struct shard *shard = session->shard;
	struct room_lock lock = room_lock_in(shard, how->space, batch_room(batch));

	receipt->refusal = order_locked(&lock, session, batch, how);
	if (!receipt->refusal) {
		receipt->first = batch->first;
		receipt->receivers = lock.room->member_count + lock.room->patterns.members;
	}
	room_unlock(&lock);
	if (!receipt->refusal)
		count_batch(shard, lock.hash, batch, receipt->receivers);
	batch_release(batch, &shard->heap);
	history_fit_memory(shard);
}

static void refuse_each(struct shard *shard, enum refusal refusal, uint32_t count)
{
	for (uint32_t i = 0; refusal && i < count; i++)
		refuse(shard, refusal);
}

/* Takes the batch, which is NULL if there was no memory for it. */
static void order_and_answer(struct session *session, struct batch *batch,
			     const struct publication *how, uint32_t count)
{
	struct receipt receipt = { .refusal = REFUSAL_NO_MEMORY, .tag = how->tag, .count = count };

	if (batch && uplink_shares(session->shard->hub->uplink, how->space, batch_room(batch))) {
		receipt.refusal = dossier_store(session, batch, how);
		if (!receipt.refusal)
			return;
	} else if (batch) {
		order(session, batch, how, &receipt);
	}
	refuse_each(session->shard, receipt.refusal, count);
	dossier_give_receipt(session, &receipt);
}

/* As in a Redis cluster, only the receivers on the publisher's own node are counted. */
static void count_stored(struct shard *shard, struct errand *errand)
{
	struct pattern_reach patterns = { 0 }, *reach = &patterns;
	struct room_lock lock = room_lock_in(shard, errand->space, errand_name(errand));

	if (lock.room)
		reach = &lock.room->patterns;
	if (errand->space == SPACE_ROOMS)
		interests_refresh(shard->hub->interests, errand_name(errand), reach);
	errand->receivers = reach->members + (lock.room ? lock.room->member_count : 0);
	room_unlock(&lock);
	count_batch(shard, lock.hash, errand->batch, errand->receivers);
}

void publish_note_stored(struct shard *shard, struct errand *errand)
{
	refuse_each(shard, errand->refusal, errand->count);
	if (!errand->refusal)
		count_stored(shard, errand);
	if (errand == shard->operator_store.errand)
		shard->operator_store = (struct operator_store){
			.receipt = { .refusal = errand->refusal,
				     .count = 1,
				     .receivers = errand->receivers,
				     .first = errand->position },
		};
}

void publish_commit(struct shard *shard)
{
	struct batch_draft *draft = &shard->draft;
	struct session *session = draft->session;
	struct batch *batch;

	if (!session)
		return;
	draft->session = NULL;
	batch = new_batch(session, bytes_of(draft->room, draft->room_len), draft->count,
			  draft->body_len);
	if (batch)
		memcpy(batch_body(batch), draft->body, draft->body_len);
	order_and_answer(session, batch,
			 &(struct publication){ .space = draft->space, .tag = draft->tag },
			 draft->count);
}

void publish_settle(struct session *session)
{
	if (session->shard->draft.session == session)
		publish_commit(session->shard);
}

static size_t stored_len(const struct publication *publication)
{
	return BATCH_LENGTH_BYTES + publication->message.len;
}

static void publish_alone(struct session *session, const struct publication *publication)
{
	struct batch *batch = new_batch(session, publication->room, 1, stored_len(publication));

	if (batch)
		batch_put_message(batch_body(batch), publication->message);
	order_and_answer(session, batch, publication, 1);
}

static bool continues_draft(const struct batch_draft *draft, const struct session *session,
			    const struct publication *publication)
{
	return draft->session == session && draft->tag == publication->tag &&
	       draft->space == publication->space &&
	       draft->body_len + stored_len(publication) <= DRAFT_BYTES &&
	       bytes_equal(bytes_of(draft->room, draft->room_len), publication->room);
}

static void add_to_draft(struct session *session, const struct publication *publication,
			 bool continues)
{
	struct batch_draft *draft = &session->shard->draft;

	if (!continues) {
		publish_commit(session->shard);
		draft->session = session;
		draft->space = publication->space;
		draft->tag = publication->tag;
		draft->count = 0;
		draft->body_len = 0;
		draft->room_len = publication->room.len;
		bytes_copy(draft->room, publication->room);
	}
	batch_put_message(draft->body + draft->body_len, publication->message);
	draft->body_len += stored_len(publication);
	draft->count++;
}

/* A new token ends the draft, so its globs are tried once for each batch. */
static enum refusal check(struct session *session, const struct publication *publication,
			  bool continues)
{
	const struct settings *settings = session->shard->settings;
	enum refusal refusal =
		continues ? session_check_room(session, publication->room)
			  : access_check_right(session, RIGHT_PUBLISH, publication->room);

	if (refusal)
		return refusal;
	if (publication->message.len > settings->message_bytes)
		return refuse(session->shard, REFUSAL_TOO_LARGE);
	if (settings->publish_rate && !publication->is_paid_for && !pace_charge(session))
		return refuse(session->shard, REFUSAL_NO_MEMORY);
	return REFUSAL_NONE;
}

void publish_refuse(struct session *session, uint32_t tag, enum refusal refusal)
{
	publish_settle(session);
	dossier_give_receipt(session,
			     &(struct receipt){ .refusal = refusal, .tag = tag, .count = 1 });
}

void publish(struct session *session, const struct publication *publication)
{
	bool continues = continues_draft(&session->shard->draft, session, publication);
	enum refusal refusal = check(session, publication, continues);

	if (refusal) {
		publish_refuse(session, publication->tag, refusal);
	} else if (publication->is_last_value || stored_len(publication) > DRAFT_BYTES) {
		publish_commit(session->shard);
		publish_alone(session, publication);
	} else {
		add_to_draft(session, publication, continues);
	}
}

static struct batch *new_operators_batch(struct shard *shard, const struct publication *publication)
{
	struct batch *batch = batch_new(&shard->heap, publication->room,
					bytes_of_text(OPERATOR_NAME), stored_len(publication));

	if (!batch)
		return NULL;
	batch->count = 1;
	batch->time_ns = shard->now_ns;
	batch_put_message(batch_body(batch), publication->message);
	return batch;
}

/* Takes the batch. */
static struct receipt store_as_operator(struct shard *shard, struct batch *batch)
{
	bool is_full = shard->dossiers.queued_bytes >= shard->hub->uplink->queue_bytes;
	struct errand *errand =
		is_full ? NULL : errand_new(shard, ERRAND_STORE, SPACE_ROOMS, batch_room(batch));

	if (!errand) {
		batch_release(batch, &shard->heap);
		return (struct receipt){ .refusal = refuse(shard, is_full ? REFUSAL_CLUSTER_QUEUE
									  : REFUSAL_NO_MEMORY) };
	}
	errand->batch = batch;
	errand->count = batch->count;
	errand->cost = (uint32_t)(heap_size_of(batch) + heap_size_of(errand));
	shard->dossiers.queued_bytes += errand->cost;
	shard->operator_store = (struct operator_store){ errand, { .refusal = REFUSAL_NOT_YET } };
	errand_send(shard, errand);
	return shard->operator_store.receipt;
}

struct receipt publish_as_operator(struct shard *shard, struct bytes room, struct bytes message)
{
	const struct publication publication = { .room = room, .message = message };
	struct receipt receipt = { .count = 1 };
	struct batch *batch;

	if (message.len > shard->settings->message_bytes)
		return (struct receipt){ .refusal = refuse(shard, REFUSAL_TOO_LARGE) };
	if (shard->operator_session.in_flight >= OPERATOR_CREDIT_BYTES)
		return (struct receipt){ .refusal = REFUSAL_BUSY };
	batch = new_operators_batch(shard, &publication);
	if (!batch)
		return (struct receipt){ .refusal = refuse(shard, REFUSAL_NO_MEMORY) };
	if (uplink_shares(shard->hub->uplink, SPACE_ROOMS, room))
		return store_as_operator(shard, batch);
	order(&shard->operator_session, batch, &publication, &receipt);
	refuse(shard, receipt.refusal);
	return receipt;
}

/* What a client that has neither a token nor a room sends next is likely to be a token. */
static bool waits_for_verifier(struct session *session)
{
	if (session->shard->verifier.turn_cost < VERIFIER_TURN_COST || session->member_count ||
	    name_is_vouched(session->name))
		return false;
	list_move_to_end(&session->shard->unverified, &session->in_waiting);
	session_mark_dirty(session);
	shard_count(session->shard, token_pauses, 1);
	return true;
}

static void hold_back(struct session *session)
{
	list_move_to_end(&session->shard->starved, &session->in_waiting);
	session_mark_dirty(session);
}

bool publish_is_over_rate(struct session *session)
{
	return session->shard->settings->publish_rate && !pace_allows(session);
}

bool publish_has_credit(struct session *session)
{
	struct shard *shard = session->shard;

	if (list_is_linked(&session->in_waiting) || waits_for_verifier(session))
		return false;
	if (session->has_dossier && dossier_holds_back(session)) {
		hold_back(session);
		return false;
	}
	if (publish_is_over_rate(session)) {
		pace_resume_when_due(session);
		hold_back(session);
		shard_count(shard, publish_rate_pauses, 1);
		return false;
	}
	if (parcel_credit_covers(session,
				 shard->draft.session == session ? shard->draft.body_len : 0))
		return true;
	publish_settle(session);
	if (parcel_credit_covers(session, 0))
		return true; /* nobody was listening */
	hold_back(session);
	shard_count(shard, publisher_pauses, 1);
	return false;
}
