#include "core/dossier.h"

#include "core/feed.h"
#include "core/shard.h"

/* No codec takes more to answer one publish. */
#define RECEIPT_BYTES_MAX 256

struct dossier {
	struct table_node node;
	struct session *session;
	struct list receipts; /* of errands, in the order that they are owed */
	struct list questions;
	uint64_t owed; /* messages that `receipts` answer for */
	bool closes_when_answered;
	enum close_reason close_reason;
};

/* A worker's ids differ by the number of workers, so their low bits alone would crowd a table. */
static uint64_t hash_of(const struct session *session)
{
	return session->id * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static struct dossier *dossier_of(const struct session *session)
{
	table_for_each (node, &session->shard->dossiers.by_session, hash_of(session)) {
		struct dossier *dossier = container_of(node, struct dossier, node);

		if (dossier->session == session)
			return dossier;
	}
	return NULL;
}

static struct dossier *open_dossier(struct session *session)
{
	struct shard *shard = session->shard;
	struct dossier *dossier;

	if (session->has_dossier)
		return dossier_of(session);
	dossier = heap_alloc(&shard->heap, sizeof(*dossier));
	if (!dossier)
		return NULL;
	*dossier = (struct dossier){ .session = session };
	list_init(&dossier->receipts);
	list_init(&dossier->questions);
	table_insert(&shard->dossiers.by_session, &shard->heap, &dossier->node, hash_of(session));
	session->has_dossier = true;
	return dossier;
}

static void close_if_empty(struct dossier *dossier)
{
	struct shard *shard = dossier->session->shard;

	if (!list_is_empty(&dossier->receipts) || !list_is_empty(&dossier->questions))
		return;
	dossier->session->has_dossier = false;
	table_remove(&shard->dossiers.by_session, &shard->heap, &dossier->node);
	heap_free(&shard->heap, dossier);
}

static struct errand *open_errand(struct session *session, enum errand_kind kind, enum space space,
				  struct bytes name)
{
	struct errand *errand = errand_new(session->shard, kind, space, name);
	struct dossier *dossier = errand ? open_dossier(session) : NULL;

	if (!dossier) {
		heap_free(&session->shard->heap, errand);
		return NULL;
	}
	errand->dossier = dossier;
	errand->session_id = session->id;
	list_append(kind == ERRAND_STORE ? &dossier->receipts : &dossier->questions,
		    &errand->in_dossier);
	return errand;
}

/* One that is out is left to be freed when it returns. */
static void drop(struct errand *errand)
{
	struct session *session = errand->dossier->session;
	struct shard *shard = session->shard;

	if (errand->kind == ERRAND_STORE) {
		session->in_flight -= errand->cost;
		errand->dossier->owed -= errand->count;
	} else {
		session_discharge(session, heap_size_of(errand));
		table_remove(&shard->dossiers.questions, &shard->heap, &errand->node);
	}
	list_remove(&errand->in_dossier);
	errand->dossier = NULL;
	if (!errand->is_out)
		errand_free(shard, errand);
}

static void drop_all(struct list *errands)
{
	list_for_each (node, errands)
		drop(container_of(node, struct errand, in_dossier));
}

void dossier_forget(struct session *session)
{
	struct dossier *dossier = dossier_of(session);

	drop_all(&dossier->receipts);
	drop_all(&dossier->questions);
	close_if_empty(dossier);
}

static void pause_session(struct session *session)
{
	list_move_to_end(&session->shard->dossiers.waiting, &session->in_waiting);
	session_mark_dirty(session);
}

static bool is_owed_receipts(const struct session *session)
{
	return session->has_dossier && !list_is_empty(&dossier_of(session)->receipts);
}

bool dossier_owes_receipts(struct session *session)
{
	publish_settle(session);
	return is_owed_receipts(session);
}

/* The list is turned to start at the one found, so that a long one is walked only once in all. */
static bool has_question_out(struct dossier *dossier)
{
	list_for_each (node, &dossier->questions) {
		if (container_of(node, struct errand, in_dossier)->is_out) {
			list_move_to_end(node, &dossier->questions);
			return true;
		}
	}
	return false;
}

bool dossier_is_asking(struct session *session)
{
	return session->has_dossier && has_question_out(dossier_of(session));
}

bool dossier_is_rerun(const struct session *session)
{
	return session->has_dossier && !list_is_empty(&dossier_of(session)->questions);
}

/* A session can be resumed early. Were its request run then, it might be refused and yet be left.
 */
bool dossier_await_receipts(struct session *session)
{
	if (!shard_has_uplink(session->shard) ||
	    (!dossier_owes_receipts(session) && !dossier_is_asking(session)))
		return true;
	pause_session(session);
	return false;
}

bool dossier_review_request(struct session *session)
{
	struct dossier *dossier = dossier_of(session);

	if (has_question_out(dossier)) {
		pause_session(session);
		return true;
	}
	drop_all(&dossier->questions);
	close_if_empty(dossier);
	return false;
}

static uint64_t question_hash(const struct session *session, enum space space, struct bytes name)
{
	return hub_hash_in(session->shard->hub, space, name) + hash_of(session);
}

struct errand *dossier_find(struct session *session, enum errand_kind kind, enum space space,
			    struct bytes name)
{
	uint64_t hash = question_hash(session, space, name);

	table_for_each (node, &session->shard->dossiers.questions, hash) {
		struct errand *errand = container_of(node, struct errand, node);

		if (errand->dossier->session == session && errand->kind == kind &&
		    errand->space == space && bytes_equal(errand_name(errand), name))
			return errand;
	}
	return NULL;
}

struct errand *dossier_file(struct session *session, enum errand_kind kind, enum space space,
			    struct bytes name)
{
	struct shard *shard = session->shard;
	struct errand *errand = open_errand(session, kind, space, name);

	if (!errand) {
		session_close(session, CLOSE_MEMORY);
		return NULL;
	}
	session_charge(session, heap_size_of(errand));
	table_insert(&shard->dossiers.questions, &shard->heap, &errand->node,
		     question_hash(session, space, name));
	return errand;
}

enum refusal dossier_outcome(const struct errand *question)
{
	if (!question)
		return REFUSAL_NO_MEMORY;
	return question->is_out ? REFUSAL_NOT_YET : question->refusal;
}

enum refusal dossier_ask(struct session *session, enum errand_kind kind, enum space space,
			 struct bytes name, struct errand **answer)
{
	*answer = dossier_find(session, kind, space, name);
	if (!*answer && (*answer = dossier_file(session, kind, space, name)))
		errand_send(session->shard, *answer);
	return dossier_outcome(*answer);
}

enum refusal dossier_store(struct session *session, struct batch *batch,
			   const struct publication *how)
{
	struct shard *shard = session->shard;
	bool is_full = shard->dossiers.queued_bytes >= shard->hub->uplink->queue_bytes;
	struct errand *errand =
		is_full ? NULL : open_errand(session, ERRAND_STORE, how->space, batch_room(batch));

	if (!errand) {
		batch_release(batch, &shard->heap);
		return is_full ? REFUSAL_CLUSTER_QUEUE : REFUSAL_NO_MEMORY;
	}
	errand->batch = batch;
	errand->count = batch->count;
	errand->dossier->owed += errand->count;
	errand->tag = how->tag;
	errand->is_last_value = how->is_last_value;
	errand->lifetime_ns = how->lifetime_ns;
	errand->cost = (uint32_t)(heap_size_of(batch) + heap_size_of(errand));
	session->in_flight += errand->cost;
	shard->dossiers.queued_bytes += errand->cost;
	errand_send(shard, errand);
	return REFUSAL_NONE;
}

static void hand_to_codec(struct session *session, const struct receipt *receipt)
{
	if (session->state == SESSION_OPEN && session->codec->published)
		session->codec->published(session, receipt);
}

void dossier_give_receipt(struct session *session, const struct receipt *receipt)
{
	struct errand *errand;

	if (!is_owed_receipts(session)) {
		hand_to_codec(session, receipt);
		return;
	}
	errand = open_errand(session, ERRAND_STORE, SPACE_ROOMS, bytes_of(NULL, 0));
	if (!errand) {
		session_close(session, CLOSE_MEMORY);
		return;
	}
	errand->refusal = receipt->refusal;
	errand->tag = receipt->tag;
	errand->count = receipt->count;
	errand->dossier->owed += errand->count;
	errand->receivers = receipt->receivers;
	errand->position = receipt->first;
	errand->cost = (uint32_t)heap_size_of(errand);
	session->in_flight += errand->cost;
}

/* They may all come in one turn, before any can be sent. */
static bool is_owed_too_many(const struct dossier *dossier)
{
	const struct shard *shard = dossier->session->shard;
	uint64_t drafted = shard->draft.session == dossier->session ? shard->draft.count : 0;

	return dossier->owed &&
	       (dossier->owed + drafted) * RECEIPT_BYTES_MAX >= shard->settings->backlog_bytes / 2;
}

/* Past half of the queue, each publisher waits for what it has in it. That leaves the rest for
 * those that have nothing there, so only an outage fills it. */
bool dossier_holds_back(struct session *session)
{
	const struct dossier *dossier = dossier_of(session);
	const struct shard *shard = session->shard;

	return dossier->closes_when_answered || is_owed_too_many(dossier) ||
	       (shard->dossiers.queued_bytes >= shard->hub->uplink->queue_bytes / 2 &&
		is_owed_receipts(session));
}

bool dossier_puts_off_close(struct session *session, enum close_reason reason)
{
	if (!is_owed_receipts(session))
		return false;
	dossier_of(session)->closes_when_answered = true;
	dossier_of(session)->close_reason = reason;
	pause_session(session);
	return true;
}

/* Each stays in the list while the codec has it, so a receipt that arises meanwhile goes behind. */
static void give_due_receipts(struct dossier *dossier)
{
	struct errand *errand;

	while ((errand = list_first(&dossier->receipts, struct errand, in_dossier)) &&
	       !errand->is_out) {
		hand_to_codec(dossier->session, &(struct receipt){ .refusal = errand->refusal,
								   .tag = errand->tag,
								   .count = errand->count,
								   .receivers = errand->receivers,
								   .first = errand->position });
		drop(errand);
	}
}

static void follow_up(struct dossier *dossier, struct errand *errand)
{
	struct session *session = dossier->session;
	enum close_reason reason;
	bool closes;

	if (errand->kind == ERRAND_STORE)
		give_due_receipts(dossier);
	else if (errand->is_void && !errand->refusal)
		drop(errand);
	if (list_is_linked(&session->in_waiting) && !has_question_out(dossier))
		session_resume_later(session);
	closes = dossier->closes_when_answered && list_is_empty(&dossier->receipts);
	reason = dossier->close_reason;
	close_if_empty(dossier);
	if (closes)
		session_close(session, reason);
}

void dossiers_take_returned(struct shard *shard)
{
	struct errand *errand;

	publish_commit(shard);
	while ((errand = errand_of(letter_queue_pop(&shard->dossiers.returned)))) {
		errand->is_out = false;
		if (errand->kind == ERRAND_STORE) {
			shard->dossiers.queued_bytes -= errand->cost;
			publish_note_stored(shard, errand);
		} else if (errand->kind == ERRAND_FETCH_PAST && !errand->is_void) {
			feed_take_past(shard, errand);
		}
		if (errand->dossier)
			follow_up(errand->dossier, errand);
		else
			errand_free(shard, errand);
	}
}
