#include "tests/unit/support/fake_link.h"

#include "tests/unit/support/unit.h"

#define FOLLOWED_MAX 16

struct fake_link fake_link;

static struct fake_link *const self = &fake_link;
static uint64_t followed_hashes[FOLLOWED_MAX];

void fake_link_attach(struct rig *rig)
{
	static const struct bytes glob = { (const uint8_t *)"s*", 2 };

	memset(self, 0, sizeof(*self));
	self->uplink.globs = &glob;
	self->uplink.glob_count = 1;
	self->uplink.queue_bytes = MIB;
	self->rig = rig;
	heap_init(&self->heap);
	rig->uplink = &self->uplink;
}

static struct position end_of(unsigned records)
{
	return (struct position){ FAKE_EPOCH, (uint64_t)records * FAKE_STRIDE };
}

static struct batch *copy_of(struct batch *batch)
{
	struct batch *copy =
		batch_new(&self->heap, batch_room(batch), batch_sender(batch), batch->body_len);

	assert_non_null(copy);
	copy->count = batch->count;
	copy->first = batch->first;
	copy->time_ns = batch->time_ns;
	copy->sender_id = batch->sender_id;
	copy->is_remote = batch->is_remote;
	memcpy(batch_body(copy), batch_body(batch), batch->body_len);
	return copy;
}

static struct fake_record *find_value(struct bytes room)
{
	for (struct fake_record *record = self->log; record < self->log + self->stored; record++)
		if (record->is_last_value && bytes_equal(batch_room(record->batch), room))
			return record;
	return NULL;
}

static bool clear_value(struct bytes room)
{
	struct fake_record *record = find_value(room);

	if (record)
		record->is_last_value = false;
	return record;
}

/* Takes the batch. */
static struct position append(struct batch *batch, enum space space, bool is_last_value)
{
	assert_true(self->stored < FAKE_RECORDS_MAX && batch->count <= FAKE_STRIDE);
	if (is_last_value)
		clear_value(batch_room(batch));
	self->log[self->stored++] = (struct fake_record){ batch, space, is_last_value };
	batch->first = end_of(self->stored);
	batch->first.sequence -= batch->count - 1;
	return batch->first;
}

struct position fake_link_store(const char *room, const char *text, bool is_last_value)
{
	struct batch *batch = batch_new(&self->heap, bytes_of_text(room), bytes_of_text("far"),
					BATCH_LENGTH_BYTES + strlen(text));

	assert_non_null(batch);
	batch->count = 1;
	batch->time_ns = self->rig->now_ns;
	batch->is_remote = true;
	batch_put_message(batch_body(batch), bytes_of_text(text));
	return append(batch, SPACE_ROOMS, is_last_value);
}

static void post(unsigned worker, struct letter *letter, enum letter_kind kind)
{
	letter->kind = kind;
	inbox_post(&self->rig->hub->shards[worker]->inbox, letter);
}

static void post_news(struct news draft)
{
	struct news *news = heap_alloc(&self->heap, sizeof(*news));

	assert_non_null(news);
	*news = draft;
	news->cost = 1;
	self->uplink.news_bytes++;
	post(RELAY_WORKER, &news->letter, LETTER_NEWS);
}

void fake_link_relay(void)
{
	for (; self->relayed < self->stored; self->relayed++) {
		const struct fake_record *record = &self->log[self->relayed];

		post_news((struct news){ .batch = copy_of(record->batch), .space = record->space });
	}
	rig_settle(self->rig);
}

void fake_link_lose_log(void)
{
	self->lost = self->relayed = self->stored;
	post_news((struct news){ .restart = end_of(self->stored) });
	rig_settle(self->rig);
}

static void note_following(const struct errand *errand)
{
	uint64_t hash = hub_hash_in(self->rig->hub, errand->space, errand_name(errand));
	unsigned at = 0;

	while (at < self->followed && followed_hashes[at] != hash)
		at++;
	assert_true(at < FOLLOWED_MAX);
	if (errand->kind == ERRAND_FOLLOW && at == self->followed)
		followed_hashes[self->followed++] = hash;
	else if (errand->kind == ERRAND_UNFOLLOW && at < self->followed)
		followed_hashes[at] = followed_hashes[--self->followed];
}

static void fetch_past(struct errand *errand)
{
	struct errand_past *past = &errand->past;
	unsigned oldest = MAX((unsigned)(past->after / FAKE_STRIDE), self->lost);
	unsigned at = (unsigned)(errand->position.sequence / FAKE_STRIDE);

	for (uint64_t messages = 0; at > oldest && messages <= past->messages; at--) {
		const struct fake_record *record = &self->log[at - 1];

		if (record->space != SPACE_ROOMS ||
		    !bytes_equal(batch_room(record->batch), errand_name(errand)))
			continue;
		list_append(past->batches.next, &copy_of(record->batch)->in_room);
		messages += record->batch->count;
	}
	past->after = end_of(at).sequence;
	past->is_all = at == self->lost;
	self->fetches++;
}

/* No other node has members, so whatever is asked about them is answered with nothing. */
static void carry_out(struct errand *errand)
{
	const struct fake_record *value = find_value(errand_name(errand));

	if (errand->kind == ERRAND_STORE) {
		errand->position =
			append(copy_of(errand->batch), errand->space, errand->is_last_value);
	} else if (errand->kind == ERRAND_FOLLOW) {
		note_following(errand);
		fake_link_relay();
		errand->position = end_of(self->stored);
	} else if (errand->kind == ERRAND_FETCH_PAST) {
		fetch_past(errand);
	} else if (errand->kind == ERRAND_GET_VALUE && value) {
		errand->batch = copy_of(value->batch);
	} else if (errand->kind == ERRAND_CLEAR_VALUE) {
		errand->count = clear_value(errand_name(errand));
	}
}

bool fake_link_answer(enum desk_index desk, enum refusal refusal)
{
	struct errand *errand;

	rig_settle(self->rig);
	inbox_move_to(&self->uplink.desks[desk], &self->desks[desk]);
	while ((errand = errand_of(letter_queue_pop(&self->desks[desk]))) &&
	       errand->kind == ERRAND_UNFOLLOW) {
		note_following(errand);
		heap_free(&self->heap, errand);
	}
	if (!errand)
		return false;
	errand->refusal = refusal;
	if (!refusal)
		carry_out(errand);
	if (errand->kind == ERRAND_FOLLOW && !refusal)
		post(RELAY_WORKER, &errand->letter, LETTER_FOLLOWED);
	else
		post(errand->home, &errand->letter, LETTER_ERRAND);
	rig_settle(self->rig);
	return true;
}

void fake_link_serve(void)
{
	for (bool has_worked = true; has_worked;) {
		has_worked = false;
		for (enum desk_index desk = 0; desk < DESK_COUNT; desk++)
			has_worked |= fake_link_answer(desk, REFUSAL_NONE);
		fake_link_relay();
	}
}

void fake_link_stop(void)
{
	struct rig *rig = self->rig;

	rig_end_sessions(rig);
	fake_link_serve();
	for (unsigned i = 0; i < rig->hub->shard_count; i++) {
		const struct dossiers *dossiers = &rig_shard(rig, i)->dossiers;

		assert_int_equal(dossiers->by_session.count + dossiers->questions.count, 0);
		assert_int_equal(dossiers->queued_bytes, 0);
	}
	assert_int_equal(self->followed + self->uplink.news_bytes, 0);
	while (self->stored)
		batch_release(self->log[--self->stored].batch, &self->heap);
	heap_collect(&self->heap);
	assert_int_equal(self->heap.used_bytes, 0);
	rig_stop(rig);
	heap_destroy(&self->heap);
}

int fake_link_set_up(void **state)
{
	rig_set_up(state);
	fake_link_attach(*state);
	rig_start(*state, 2);
	return 0;
}

int fake_link_tear_down(void **state UNUSED)
{
	fake_link_stop();
	return 0;
}
