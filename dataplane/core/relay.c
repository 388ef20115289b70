#include "core/relay.h"

#include "core/feed.h"
#include "core/history.h"
#include "core/parcel.h"
#include "core/roster.h"

#define RELAY_CREDIT_BYTES (4 * MIB)
#define TURN_LETTERS 1024

bool relay_has_work(const struct shard *shard)
{
	return shard->relay.queue.first && shard->relay.publisher.in_flight < RELAY_CREDIT_BYTES;
}

static bool is_in_shared_room(const struct session *session)
{
	list_for_each (node, &session->members) {
		const struct member *member = container_of(node, struct member, in_session);

		if (uplink_shares(session->shard->hub->uplink, member_space(member),
				  member_room(member)))
			return true;
	}
	return false;
}

/* No protocol can put a gap between two live messages, but each can say why it closes. */
void relay_close_members(struct shard *shard)
{
	shard->has_lost_news = false;
	list_for_each (node, &shard->sessions) {
		struct session *session = container_of(node, struct session, in_shard);

		if (is_in_shared_room(session))
			session_close(session, CLOSE_GAP);
	}
}

/* Each worker sees its flag before it sees any parcel that is posted later. */
static void report_loss(struct shard *shard)
{
	for (unsigned i = 0; i < shard->hub->shard_count; i++) {
		shard->hub->shards[i]->has_lost_news = true;
		shard->wakeups |= UINT64_C(1) << i;
	}
}

static void restart_feeds(struct shard *shard, struct position position)
{
	for (unsigned stripe = 0; stripe < STRIPES; stripe++) {
		struct room_lock lock = room_lock_stripe(shard, stripe);

		list_for_each (node, &lock.stripe->rooms) {
			lock.room = container_of(node, struct room, in_stripe);
			if (lock.room->feed)
				feed_restart(&lock, position);
		}
		lock.room = NULL;
		room_unlock(&lock);
	}
	report_loss(shard);
}

static void post_to_members(const struct room_lock *lock, struct batch *batch)
{
	struct shard *shard = lock->shard;
	struct parcel *parcel;

	if (lock->space == SPACE_ROOMS)
		interests_refresh(shard->hub->interests, batch_room(batch), &lock->room->patterns);
	if (!parcel_prepare(lock, batch, &parcel))
		report_loss(shard);
	else if (parcel)
		parcel_post(lock, parcel, &shard->relay.publisher, batch);
}

/* A room that only patterns want has no feed, and need not be made. */
static void relay_batch(struct shard *shard, enum space space, struct batch *batch)
{
	struct room_lock lock = room_lock_in(shard, space, batch_room(batch));
	struct room *room = lock.room, stand_in = { 0 };

	if (room && room->feed && room->feed->is_live) {
		room->newest.sequence = batch_last_sequence(batch);
		history_append(&lock, batch);
	}
	lock.room = room ? room : &stand_in;
	post_to_members(&lock, batch);
	lock.room = room;
	room_unlock(&lock);
	history_fit_memory(shard);
}

static void relay_notice(struct shard *shard, const struct news *news)
{
	struct room_lock lock = room_lock(shard, batch_room(news->batch));

	if (lock.room)
		roster_post_notice(&lock, &shard->relay.publisher, news->batch, news->presence);
	room_unlock(&lock);
}

/* Another node may share more rooms than this one, and a pattern brings those too. */
static void take_news(struct shard *shard, struct news *news)
{
	struct uplink *uplink = shard->hub->uplink;

	if (!news->batch)
		restart_feeds(shard, news->restart);
	else if (news->batch->kind != BATCH_MESSAGES)
		relay_notice(shard, news);
	else if (uplink_shares(uplink, news->space, batch_room(news->batch)))
		relay_batch(shard, news->space, news->batch);
	if (news->batch)
		batch_release(news->batch, &shard->heap);
	uplink->news_bytes -= news->cost;
	heap_free(&shard->heap, news);
}

static void take_followed(struct shard *shard, struct errand *errand)
{
	struct room_lock lock = room_lock_in(shard, errand->space, errand_name(errand));
	struct room *room = lock.room;

	if (room->feed->is_live)
		room->newest.sequence = MAX(room->newest.sequence, errand->position.sequence);
	else
		feed_restart(&lock, errand->position);
	room->feed->is_live = true;
	room_unlock(&lock);
	errand_send_home(shard, errand);
}

void relay_pass_on(struct shard *shard)
{
	for (unsigned i = 0; i < TURN_LETTERS && relay_has_work(shard); i++) {
		struct letter *letter = letter_queue_pop(&shard->relay.queue);

		if (letter->kind == LETTER_FOLLOWED)
			take_followed(shard, errand_of(letter));
		else
			take_news(shard, container_of(letter, struct news, letter));
	}
}
