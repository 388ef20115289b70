/* A link's start and end. */
#include <openssl/err.h>

#include "tls/link_parts.h"

struct tls_worker *tls_worker_new(struct shard *shard)
{
	struct tls_worker *worker = calloc(1, sizeof(*worker));

	if (!worker || !(worker->wire_method = wire_method_new())) {
		free(worker);
		return NULL;
	}
	worker->shard = shard;
	list_init(&worker->unbegun);
	list_init(&worker->begun);
	return worker;
}

void tls_worker_free(struct tls_worker *worker)
{
	if (worker)
		BIO_meth_free(worker->wire_method);
	free(worker);
}

void tls_link_init(struct tls_link *link, struct tls_worker *worker, struct stream *stream)
{
	*link = (struct tls_link){ .stream = stream, .worker = worker, .window = WINDOW_MIN };
	list_init(&link->in_queue);
}

void link_end(struct tls_link *link)
{
	if (link->phase == TLS_HANDSHAKING)
		handshake_leave(link);
	link->phase = TLS_ENDED;
	offload_wipe(link);
	SSL_free(link->ssl);
	link->ssl = NULL;
	wire_drop(link, &link->held);
	/* These are the thread's, and what is left in them would be taken for the next link's. */
	link->worker->unread = bytes_of(NULL, 0);
	ERR_clear_error();
}

void link_fail(struct tls_link *link, enum close_reason reason)
{
	link_end(link);
	session_close(link_session(link), reason);
}

void tls_link_follow_close(struct tls_link *link)
{
	struct session *session = link_session(link);
	bool is_closing = session->state == SESSION_CLOSING;

	wire_drop(link, &link->held);
	if (link->phase == TLS_ENDED || (is_closing && session->output.first))
		return;
	link_count(link, tls_handshakes_unfinished, link->phase == TLS_HANDSHAKING);
	/* A stream that was aborted gets none, which tells its client that it was cut short. */
	if (link->phase == TLS_ESTABLISHED && is_closing) {
		SSL_shutdown(link->ssl);
		session_mark_dirty(session);
	}
	link_end(link);
}

void tls_link_destroy(struct tls_link *link)
{
	link_end(link);
	wire_drop(link, &link->sending);
	wire_drop(link, &link->sealed);
}
