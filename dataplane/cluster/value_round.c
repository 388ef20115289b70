/* One round of the values desk. It reads each room's value, and then changes it on condition that
 * it is still the one read. The errands of one round are all out at once, and a session asks
 * nothing until its publishes are answered, so they may take effect in any order. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "cluster/subject.h"
#include "cluster/value.h"
#include "cluster/value_desk.h"

/* How far NATS's clock may be behind this node's. */
#define CLOCK_SLACK_NS (60 * NS_PER_S)

/* A room's part in a round. */
struct topic {
	struct subject subject;
	uint64_t hash;
	struct letter_queue errands;
	uint64_t sequence; /* of what the stream has for it, or 0 */
	bool has_value; /* which this release can read, and which may have expired */
	struct value value;
	uint64_t age_ns;
	struct errand *change; /* the one whose answer is awaited */
};

struct round {
	struct value_desk *values;
	struct topic topics[LOOKUPS_MAX];
	struct lookup lookups[LOOKUPS_MAX];
	size_t count, changes_out;
	uint64_t first_ticket;
	bool has_failed;
};

/* NULL if the round is full. */
static struct topic *topic_for(struct round *round, struct bytes room)
{
	struct cluster *cluster = round->values->cluster;
	uint64_t hash = hub_hash(cluster->hub, room);
	struct topic *topic = round->topics;

	for (; topic < round->topics + round->count; topic++)
		if (topic->hash == hash &&
		    bytes_equal(errand_name(errand_of(topic->errands.first)), room))
			return topic;
	if (round->count == LOOKUPS_MAX)
		return NULL;
	*topic = (struct topic){
		.subject = subject_of(cluster->options, AREA_LAST, SPACE_ROOMS, room),
		.hash = hash,
	};
	round->lookups[round->count++] = (struct lookup){ .subject = topic->subject.text };
	return topic;
}

static void gather(struct round *round)
{
	struct letter_queue *waiting = &round->values->waiting;
	struct topic *topic;

	while (waiting->first && (topic = topic_for(round, errand_name(errand_of(waiting->first)))))
		letter_queue_push(&topic->errands, letter_queue_pop(waiting));
}

static bool is_live(const struct topic *topic)
{
	return topic->has_value && !value_has_expired(&topic->value, value_clock_ms());
}

static enum refusal answer_get(struct value_desk *values, const struct topic *topic,
			       struct errand *errand)
{
	int status = 0;

	if (is_live(topic))
		status = value_read_batch(&topic->value, errand_name(errand),
					  values->cluster->uplink.node, &values->desk->heap,
					  &errand->batch);
	if (status == -EPROTO || (topic->sequence && !topic->has_value))
		cluster_count(values->cluster, drop_cluster_malformed, 1);
	return status == -ENOMEM ? REFUSAL_NO_MEMORY : REFUSAL_NONE;
}

/* Only a value that was stored while the errand was out can be the later one. An older one has a
 * higher position only if the log has lost its end, as in a power cut. */
static bool is_superseded(const struct cluster *cluster, const struct topic *topic,
			  const struct errand *errand)
{
	return topic->has_value && topic->age_ns < cluster->options->wait_ns + CLOCK_SLACK_NS &&
	       value_outranks(topic->value.position, errand->position, cluster->epoch);
}

/* A CLEAR that may have deleted a value must not go on to delete a newer one. */
static bool needs_change(const struct cluster *cluster, const struct topic *topic,
			 const struct errand *errand)
{
	if (errand->kind == ERRAND_STORE)
		return !is_superseded(cluster, topic, errand);
	if (errand->kind == ERRAND_CLEAR_VALUE && errand->tried_sequence)
		return errand->tried_sequence == topic->sequence;
	return errand->kind == ERRAND_CLEAR_VALUE && is_live(topic);
}

/* Sends home the errands that the topic's value satisfies as it is. */
static void answer_satisfied(struct value_desk *values, struct topic *topic)
{
	struct letter_queue kept = { 0 };
	struct errand *errand;

	while ((errand = errand_of(letter_queue_pop(&topic->errands)))) {
		enum refusal refusal = REFUSAL_NONE;

		if (needs_change(values->cluster, topic, errand)) {
			letter_queue_push(&kept, &errand->letter);
			continue;
		}
		if (errand->kind == ERRAND_GET_VALUE)
			refusal = answer_get(values, topic, errand);
		else if (errand->kind == ERRAND_CLEAR_VALUE)
			errand->count = errand->tried_sequence != 0;
		desk_send_home(values->desk, errand, refusal);
	}
	topic->errands = kept;
}

/* The oldest errand decides the kind, so that neither kind can starve the other. */
static struct errand *pick_change(const struct cluster *cluster, const struct topic *topic)
{
	struct errand *best = errand_of(topic->errands.first);

	if (best->kind != ERRAND_STORE)
		return best;
	for (struct letter *letter = best->letter.next; letter; letter = letter->next) {
		struct errand *errand = errand_of(letter);

		if (errand->kind == ERRAND_STORE &&
		    !value_outranks(best->position, errand->position, cluster->epoch))
			best = errand;
	}
	return best;
}

/* The lifetime counts from the request, and is rounded up. */
static uint64_t expiry_of(const struct errand *errand)
{
	uint64_t waited_ms = (clock_now_ns() - errand->sent_ns) / NS_PER_MS;

	if (!errand->lifetime_ns)
		return 0;
	return value_clock_ms() - waited_ms + (errand->lifetime_ns - 1) / NS_PER_MS + 1;
}

/* With replicas, NATS 2.9 checks the sequence that a write replaces before it orders the write, so
 * two that race can both pass. It checks ids afterwards, so that sequence serves as the id too. But
 * a write that failed may have used the id up: one that meets the same sequence again goes without.
 */
static bool claim(struct errand *errand, const struct topic *topic)
{
	bool is_first_try = errand->tried_sequence != topic->sequence;

	errand->tried_sequence = topic->sequence;
	return is_first_try && topic->sequence;
}

static void send_value(struct value_desk *values, const struct topic *topic, uint64_t ticket)
{
	struct errand *errand = topic->change;
	size_t len = VALUE_HEAD_BYTES + record_head_len(errand_name(errand)) +
		     record_batch_len(errand->batch);
	struct writer out = writer_over(heap_alloc(&values->desk->heap, len), len);
	char expected[sizeof("18446744073709551615")];

	if (!out.data)
		return;
	value_put_head(&out, &(struct value){ .position = errand->position,
					      .expiry_ms = expiry_of(errand) });
	record_put_head(&out, SPACE_ROOMS, errand_name(errand), values->cluster->uplink.node, 1);
	record_put_batch(&out, errand->batch);
	snprintf(expected, sizeof(expected), "%" PRIu64, topic->sequence);
	courier_send(&values->courier,
		     &(struct courier_request){ .ticket = ticket,
						.subject = topic->subject.text,
						.id = claim(errand, topic) ? expected : NULL,
						.replaces = expected,
						.data = writer_bytes(&out) });
	heap_free(&values->desk->heap, out.data);
}

static void serve(struct round *round, size_t index)
{
	const struct lookup *lookup = &round->lookups[index];
	struct topic *topic = &round->topics[index];
	struct value_desk *values = round->values;

	if (lookup->status && lookup->status != -ENOENT) {
		round->has_failed = true;
		return;
	}
	if (!lookup->status) {
		topic->sequence = lookup->found.sequence;
		topic->age_ns = lookup->found.age_ns;
		topic->has_value = value_split(lookup->found.data, &topic->value);
	}
	answer_satisfied(values, topic);
	if (!topic->errands.first)
		return;
	topic->change = pick_change(values->cluster, topic);
	round->changes_out++;
	if (topic->change->kind == ERRAND_STORE) {
		send_value(values, topic, round->first_ticket + index);
	} else {
		topic->change->tried_sequence = topic->sequence;
		value_send_deletion(values, topic->sequence, round->first_ticket + index);
	}
}

static void refuse_change(struct value_desk *values, struct topic *topic, enum refusal refusal)
{
	struct letter_queue kept = { 0 };
	struct letter *letter;

	while ((letter = letter_queue_pop(&topic->errands)))
		if (letter != &topic->change->letter)
			letter_queue_push(&kept, letter);
	topic->errands = kept;
	desk_send_home(values->desk, topic->change, refusal);
}

static void hear(struct round *round, struct topic *topic, enum ack_kind kind)
{
	struct errand *change = topic->change;
	bool is_store = change->kind == ERRAND_STORE;

	if (kind == ACK_DONE) {
		topic->sequence = topic->age_ns = 0;
		topic->has_value = is_store;
		topic->value = (struct value){ .position = change->position };
		answer_satisfied(round->values, topic);
	} else if (is_store && (kind == ACK_FULL || kind == ACK_TOO_LARGE)) {
		refuse_change(round->values, topic, REFUSAL_CLUSTER_VALUES_FULL);
		value_janitor_hurry(&round->values->janitor);
	} else {
		if (kind == ACK_CONFLICT || kind == ACK_UNHEARD)
			change->tried_sequence = 0;
		round->has_failed |= kind != ACK_CONFLICT && kind != ACK_DUPLICATE;
	}
	topic->change = NULL;
	round->changes_out--;
}

static void await_changes(struct round *round)
{
	uint64_t end_ns = clock_now_ns() + REQUEST_PATIENCE_NS;
	struct value_desk *values = round->values;

	while (round->changes_out && clock_now_ns() < end_ns) {
		const struct courier_answer *answers;
		size_t count = courier_collect(&values->courier, &answers);

		for (size_t i = 0; i < count; i++) {
			uint64_t index = answers[i].ticket - round->first_ticket;

			if (index < round->count && round->topics[index].change)
				hear(round, &round->topics[index], answers[i].ack.kind);
		}
		if (round->changes_out)
			desk_wait(values->desk, end_ns);
	}
}

bool value_round_run(struct value_desk *values)
{
	struct round *round = heap_alloc(&values->desk->heap, sizeof(*round));
	const struct courier_answer *stale;
	struct letter *letter;
	bool has_failed;

	if (!round)
		return false;
	round->values = values;
	round->count = round->changes_out = 0;
	round->first_ticket = values->tickets + 1;
	round->has_failed = false;
	gather(round);
	values->tickets += round->count;
	jetstream_look_up(values->cluster, STREAM_LAST, round->lookups, round->count);
	courier_collect(&values->courier, &stale);
	for (size_t i = 0; i < round->count; i++)
		serve(round, i);
	jetstream_release(round->lookups, round->count);
	await_changes(round);
	for (size_t i = 0; i < round->count; i++)
		while ((letter = letter_queue_pop(&round->topics[i].errands)))
			letter_queue_push(&values->waiting, letter);
	has_failed = round->has_failed;
	heap_free(&values->desk->heap, round);
	return !has_failed;
}
