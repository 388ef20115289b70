/* Sealing records. It is put off until a send can start, so that each record carries all that has
 * gathered, and a slow member's backlog stays in blocks that it shares with the others. */
#include "tls/link_parts.h"

#define GATHER_VECTORS 256
/* Twice what a turn delivers, so that a member who keeps up never falls behind on our account. */
#define WINDOW_MAX MIB
#define WINDOW_WHEN_MEMORY_IS_SHORT (4 * KIB)
/* A header, a nonce and a tag, rounded up. */
#define RECORD_OVERHEAD 32
/* RFC 8446, section 5.5, allows AES-GCM 2^24.5 records under one key. */
#define RECORDS_PER_KEY (1U << 24)

static size_t records_for(size_t len)
{
	return (len + RECORD_DATA_MAX - 1) / RECORD_DATA_MAX;
}

static void write_records(struct tls_link *link, struct bytes data)
{
	size_t written;

	if (data.len == 0 || link->phase != TLS_ESTABLISHED)
		return;
	if (link->records_under_key >= RECORDS_PER_KEY &&
	    SSL_version(link->ssl) == TLS1_3_VERSION &&
	    SSL_key_update(link->ssl, SSL_KEY_UPDATE_NOT_REQUESTED))
		link->records_under_key = 0;
	link->records_under_key += (uint32_t)records_for(data.len);
	link_count(link, tls_records_out, records_for(data.len));
	/* Only a lack of memory can make it fail, and the stream then has a hole. */
	if (!SSL_write_ex(link->ssl, data.data, data.len, &written)) {
		link_count(link, tls_errors, 1);
		link_end(link);
		session_abort(link_session(link));
	}
}

/* Adds `piece` to the `staged` bytes in the shard's scratch, writing each record that fills, and
 * returns how many are then staged. What needs no joining is not copied. */
static size_t write_piece(struct tls_link *link, size_t staged, struct bytes piece, bool is_last)
{
	uint8_t *stage = link->worker->shard->scratch;
	size_t joined = staged ? MIN(piece.len, RECORD_DATA_MAX - staged) : 0, tail;

	bytes_copy(stage + staged, bytes_of(piece.data, joined));
	piece = bytes_after(piece, joined);
	if (piece.len == 0 && !is_last)
		return staged + joined;
	write_records(link, bytes_of(stage, staged + joined));
	tail = is_last ? 0 : piece.len % RECORD_DATA_MAX;
	write_records(link, bytes_of(piece.data, piece.len - tail));
	bytes_copy(stage, bytes_after(piece, piece.len - tail));
	return tail;
}

/* Takes `len` bytes from the front of the vectors. One more record may be the close_notify. */
static void seal_vectors(struct tls_link *link, const struct iovec *vectors, size_t len)
{
	size_t staged = 0;

	if (link->phase == TLS_ESTABLISHED)
		wire_reserve(link, &link->sealed, len + (records_for(len) + 1) * RECORD_OVERHEAD);
	for (size_t left = len; left; vectors++) {
		struct bytes piece = bytes_of(vectors->iov_base, MIN(vectors->iov_len, left));

		left -= piece.len;
		staged = write_piece(link, staged, piece, left == 0);
	}
	stream_sent(link->stream, len);
}

/* A little under a power of two, so that the records fit a block of that size. */
static size_t seal_limit(const struct tls_link *link)
{
	const struct shard *shard = link->worker->shard;
	size_t window = memory_is_over_limit(shard) ? WINDOW_WHEN_MEMORY_IS_SHORT : link->window;

	return MIN(window - window / 32, shard->settings->backlog_bytes);
}

static void seal_output(struct tls_link *link)
{
	struct iovec vectors[GATHER_VECTORS];

	if (stream_gather(link->stream, vectors, GATHER_VECTORS))
		seal_vectors(link, vectors, MIN(link_session(link)->output.lent, seal_limit(link)));
}

void tls_link_seal(struct tls_link *link, struct bytes bytes)
{
	seal_vectors(link, &(struct iovec){ (void *)bytes.data, bytes.len }, bytes.len);
}

static void prepare_send(struct tls_link *link)
{
	struct session *session = link_session(link);

	if (link->phase == TLS_ESTABLISHED) {
		seal_output(link);
	} else if (session->output.first) { /* nothing may follow a fatal alert */
		output_clear(session);
		session_mark_dirty(session);
	}
	if (session->state != SESSION_OPEN)
		tls_link_follow_close(link);
	link->sending = link->sealed;
	link->sealed = NULL;
	link->sent = 0;
}

unsigned tls_link_gather(struct tls_link *link, struct iovec *vector)
{
	if (!link->sending)
		prepare_send(link);
	if (!link->sending || link_session(link)->state == SESSION_ABORTED)
		return 0;
	*vector =
		(struct iovec){ link->sending->data + link->sent, link->sending->len - link->sent };
	return 1;
}

/* The window follows what the socket takes at once, since the rest waits as a private copy. */
void tls_link_sent(struct tls_link *link, size_t count)
{
	if (link->sent + count < link->sending->len)
		link->window = MAX(link->window / 2, WINDOW_MIN);
	else if (count > link->window / 2)
		link->window = MIN(link->window * 2, WINDOW_MAX);
	link->sent += (uint32_t)count;
	if (link->sent == link->sending->len)
		wire_drop(link, &link->sending);
	link->stream->layer_has_output = link->sending || link->sealed;
	if (count && link->phase != TLS_HANDSHAKING)
		stream_note_progress(link->stream);
}
