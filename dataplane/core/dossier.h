/* A dossier: the errands of one session. Only a session that has some has one.
 *
 * A publish to a shared room goes on without waiting, and its receipt comes later, in order. Any
 * other request that needs the cluster is a question: the core answers REFUSAL_NOT_YET, the codec
 * writes nothing and leaves the request in its input, and the session is paused. When all its
 * questions are back the codec runs the request again, and the same calls find their answers.
 */
#pragma once

#include "core/errand.h"
#include "core/publish.h"

/* A worker's part. */
struct dossiers {
	struct table by_session;
	struct table questions;
	struct list waiting; /* sessions that wait for an errand */
	struct letter_queue returned;
	uint64_t queued_bytes; /* of publishes that have no receipt yet */
};

/* For a codec, before it runs any request but a well-formed publish, and so before it writes any
 * reply of its own: whether every earlier publish has had its receipt, and no question is out. If
 * not, the session is paused, and the request is to be left in its input. */
bool dossier_await_receipts(struct session *session);
/* Whether a reply that was written now would be taken for that of an earlier publish. */
bool dossier_owes_receipts(struct session *session);
/* For a request that asks several questions before it answers: whether any of them is out. */
bool dossier_is_asking(struct session *session);
/* Before a request has asked anything: whether it has been run before, and so has been counted. */
bool dossier_is_rerun(const struct session *session);

bool dossier_review_request(struct session *session);

/* For a codec, after each request that may have asked a question: whether it is to be left in its
 * input. If not, the answers that it had are dropped. */
static inline bool dossier_defers_request(struct session *session)
{
	return session->has_dossier && dossier_review_request(session);
}

/* The question that this request has already asked, or NULL. */
struct errand *dossier_find(struct session *session, enum errand_kind kind, enum space space,
			    struct bytes name);
/* Files a new question, for the caller to fill in and send. Out of memory, it closes the session
 * and gives NULL. */
struct errand *dossier_file(struct session *session, enum errand_kind kind, enum space space,
			    struct bytes name);
/* REFUSAL_NOT_YET while the question is out, and then its outcome. `question` may be NULL. */
enum refusal dossier_outcome(const struct errand *question);
/* All three, for a question that needs no more than a name. On success, gives the answer. */
enum refusal dossier_ask(struct session *session, enum errand_kind kind, enum space space,
			 struct bytes name, struct errand **answer);

/* Sends a batch to be stored, and takes it. The receipt comes later, unless this refuses. */
enum refusal dossier_store(struct session *session, struct batch *batch,
			   const struct publication *how);
/* Gives a receipt now, or as soon as the earlier ones have been given. */
void dossier_give_receipt(struct session *session, const struct receipt *receipt);

/* These two are for a session that has a dossier. The first tells whether it should take no input
 * for now. The second puts off a close, if it is still owed receipts. */
bool dossier_holds_back(struct session *session);
bool dossier_puts_off_close(struct session *session, enum close_reason reason);
/* The session is being destroyed. What is out is freed when it returns. */
void dossier_forget(struct session *session);

/* Takes in the errands that have come home, which runs codecs. */
void dossiers_take_returned(struct shard *shard);
