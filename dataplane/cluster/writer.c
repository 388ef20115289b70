/* The writer's desk: it carries out what its window decides (cluster/window.h). */
#include <errno.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "cluster/courier.h"
#include "cluster/jetstream.h"
#include "cluster/record.h"
#include "cluster/subject.h"
#include "cluster/window.h"

/* Of max_payload: for headers, which grow when a record is republished, and for a value's head. */
#define PAYLOAD_RESERVE_BYTES (2 * KIB)
/* How long a stop waits for the publishes that it finds. */
#define FAREWELL_NS (500 * NS_PER_MS)
#define COMPLAINT_GAP_NS (10 * NS_PER_S)

_Static_assert(WINDOW_FLIGHTS <= LOOKUPS_MAX, "every claim is looked up at once");

struct writer_desk {
	struct desk *desk;
	struct cluster *cluster;
	struct courier courier;
	struct window window;
	char fence_subject[CLUSTER_STREAM_MAX + sizeof("." AREA_LOG ".void")];
	uint64_t next_complaint_ns;
};

static struct writer_desk *writer_of(struct window *window)
{
	return container_of(window, struct writer_desk, window);
}

static struct subject subject_of_flight(const struct writer_desk *writer,
					const struct flight *flight)
{
	const struct errand *errand = errand_of(flight->errands.first);

	return subject_of(writer->cluster->options, AREA_LOG, errand->space, errand_name(errand));
}

/* A ticket is the flight's id, and then a bit that is set for a fence, which has no data. */
static void send_with_id(struct writer_desk *writer, const struct flight *flight,
			 const char *subject, struct bytes data)
{
	struct position_text id =
		position_text((struct position){ writer->cluster->uplink.node, flight->id });

	courier_send(&writer->courier,
		     &(struct courier_request){ .ticket = flight->id << 1 | !data.len,
						.subject = subject,
						.id = id.text,
						.data = data });
}

/* Without memory it is as good as lost on the way, and is recovered likewise. */
static void send_record(struct window *window, const struct flight *flight)
{
	struct writer_desk *writer = writer_of(window);
	const struct errand *first = errand_of(flight->errands.first);
	struct writer out = writer_over(heap_alloc(&writer->desk->heap, flight->len), flight->len);

	if (!out.data)
		return;
	record_put_head(&out, first->space, errand_name(first), writer->cluster->uplink.node,
			flight->messages);
	for (struct letter *letter = flight->errands.first; letter; letter = letter->next)
		record_put_batch(&out, errand_of(letter)->batch);
	send_with_id(writer, flight, subject_of_flight(writer, flight).text, writer_bytes(&out));
	heap_free(&writer->desk->heap, out.data);
}

static void send_fence(struct window *window, const struct flight *flight)
{
	struct writer_desk *writer = writer_of(window);

	cluster_count(writer->cluster, cluster_fences, 1);
	send_with_id(writer, flight, writer->fence_subject, bytes_of(NULL, 0));
}

static void finish(struct window *window, struct errand *errand, enum refusal refusal)
{
	struct writer_desk *writer = writer_of(window);
	struct desk *values = &writer->cluster->desks[DESK_VALUES];

	if (refusal || !errand->is_last_value) {
		desk_send_home(writer->desk, errand, refusal);
		return;
	}
	inbox_post(values->inbox, &errand->letter);
	desk_ring(values);
}

static void note_answer(struct writer_desk *writer, const struct ack *ack)
{
	if (ack->kind == ACK_DONE)
		cluster_count(writer->cluster, cluster_records_stored, 1);
	if (ack->kind != ACK_FULL || clock_now_ns() < writer->next_complaint_ns)
		return;
	writer->next_complaint_ns = clock_now_ns() + COMPLAINT_GAP_NS;
	log_error("NATS refuses to store in the stream %s: %s; give JetStream more room, or lower "
		  "cluster.storage",
		  writer->cluster->options->stream, ack->reason);
}

static void take_answers(struct writer_desk *writer)
{
	const struct courier_answer *answers;
	size_t count = courier_collect(&writer->courier, &answers);

	for (size_t i = 0; i < count; i++) {
		uint64_t id = answers[i].ticket >> 1;

		if (answers[i].ticket & 1) {
			window_hear_of_fence(&writer->window, id, &answers[i].ack);
		} else {
			note_answer(writer, &answers[i].ack);
			window_hear_of_record(&writer->window, id, &answers[i].ack);
		}
	}
}

static enum claimant claimant_of(const struct writer_desk *writer, const struct flight *flight,
				 const struct lookup *lookup)
{
	if (lookup->status)
		return CLAIMANT_UNKNOWN;
	if (strcmp(lookup->found.subject, writer->fence_subject) == 0)
		return CLAIMANT_FENCE;
	return strcmp(lookup->found.subject, subject_of_flight(writer, flight).text) == 0
		       ? CLAIMANT_RECORD
		       : CLAIMANT_UNKNOWN;
}

/* One that gets no answer is asked after again on the next turn. */
static void look_up_claims(struct writer_desk *writer)
{
	struct window *window = &writer->window;
	const struct flight *claimed[WINDOW_FLIGHTS];
	struct lookup lookups[WINDOW_FLIGHTS];
	size_t count = 0;

	for (uint64_t id = window->retired + 1; id <= window->opened; id++) {
		const struct flight *flight = window_flight(window, id);

		if (flight->state == FLIGHT_CLAIMED && flight->errands.first) {
			claimed[count] = flight;
			lookups[count++] = (struct lookup){ .sequence = flight->sequence };
		}
	}
	if (!count)
		return;
	jetstream_look_up(writer->cluster, STREAM_LOG, lookups, count);
	for (size_t i = 0; i < count; i++)
		if (!lookups[i].status || lookups[i].status == -ENOENT)
			window_hear_of_claim(window, claimed[i]->id,
					     claimant_of(writer, claimed[i], &lookups[i]));
	jetstream_release(lookups, count);
}

static void take_errands(struct writer_desk *writer)
{
	struct letter_queue errands = { 0 };
	struct errand *errand;

	desk_collect(writer->desk, &errands);
	while ((errand = errand_of(letter_queue_pop(&errands))))
		window_add(&writer->window, errand);
}

static struct link_state look_at_link(struct writer_desk *writer)
{
	struct cluster *cluster = writer->cluster;
	struct link_state link = { .now_ns = clock_now_ns(),
				   .interruptions = cluster->interruptions };

	if (courier_is_ready(&writer->courier)) {
		size_t payload = (size_t)natsConnection_GetMaxPayload(cluster->nats);

		link.epoch = cluster->epoch;
		link.record_max = payload - MIN(payload / 2, PAYLOAD_RESERVE_BYTES);
	}
	return link;
}

/* Returns when the next turn is due. */
static uint64_t take_turn(struct writer_desk *writer)
{
	struct link_state link;

	take_answers(writer);
	if (writer->window.is_recovering && courier_is_ready(&writer->courier))
		look_up_claims(writer);
	take_errands(writer);
	link = look_at_link(writer);
	return window_turn(&writer->window, &link);
}

static void wind_up(struct writer_desk *writer)
{
	uint64_t end_ns = clock_now_ns() + FAREWELL_NS, next_ns = take_turn(writer);

	while (!window_is_idle(&writer->window) && courier_is_ready(&writer->courier) &&
	       clock_now_ns() < end_ns) {
		desk_wait(writer->desk, MIN(next_ns, end_ns));
		next_ns = take_turn(writer);
	}
	window_abandon(&writer->window);
	desk_wake_workers(writer->desk);
	courier_close(&writer->courier);
}

void writer_run(struct desk *desk)
{
	static const struct window_ops ops = { send_record, send_fence, finish };
	struct cluster *cluster = desk->cluster;
	struct writer_desk writer = {
		.desk = desk,
		.cluster = cluster,
		.courier.desk = desk,
		.window = { .ops = &ops,
			    .wait_ns = cluster->options->wait_ns,
			    .patience_ns = REQUEST_PATIENCE_NS,
			    .pause_ns = RETRY_PAUSE_NS },
	};

	snprintf(writer.fence_subject, sizeof(writer.fence_subject), "%s." AREA_LOG ".void",
		 cluster->options->stream);
	while (!cluster->is_stopping)
		desk_wait(desk, take_turn(&writer));
	wind_up(&writer);
	cluster->has_writer_left = true;
	desk_ring(&cluster->desks[DESK_VALUES]);
}
