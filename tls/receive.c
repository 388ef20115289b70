/* Opening records. All the data of one read reaches the codec in one piece. */
#include <openssl/err.h>

#include "tls/link_parts.h"

/* In one second. A KeyUpdate is some 30 bytes to send and several hashes to obey. */
#define CONTROL_RECORDS_MAX 256
/* A part of a record gets room for the whole, but a few bytes cannot claim a large block. */
#define ROOM_AHEAD_FACTOR 8

static bool takes_input(const struct tls_link *link)
{
	return link->phase != TLS_ENDED && link_session(link)->state == SESSION_OPEN &&
	       !link->stream->input_ended;
}

static void deliver(struct tls_link *link)
{
	struct tls_worker *worker = link->worker;
	size_t len = worker->opened_len;

	worker->opened_len = 0;
	if (len)
		stream_received(link->stream, bytes_of(worker->opened, len));
}

/* The data of the records before it was genuine, and is still served. */
static void refuse_record(struct tls_link *link)
{
	link_count(link, tls_errors, 1);
	deliver(link);
	link_fail(link, CLOSE_PROTOCOL);
}

/* Only renegotiation puts a handshake's type on the wire, and OpenSSL has just declined it. */
static void note_control_record(struct tls_link *link, uint8_t type)
{
	uint32_t second = (uint32_t)(link->worker->shard->now_ns / NS_PER_S);

	link_count(link, tls_control_records, 1);
	link->control_records = second == link->control_second ? link->control_records + 1 : 1;
	link->control_second = second;
	if (type == SSL3_RT_HANDSHAKE || link->control_records > CONTROL_RECORDS_MAX) {
		refuse_record(link);
	} else if (offload_owes_new_key(link)) {
		deliver(link);
		offload_retire(link);
	} else if (link->sealed) {
		session_mark_dirty(link_session(link));
	}
}

static void open_record(struct tls_link *link, struct bytes record)
{
	struct tls_worker *worker = link->worker;
	size_t len;
	int cause;

	worker->unread = record;
	ERR_clear_error();
	if (SSL_read_ex(link->ssl, worker->opened + worker->opened_len, RECORD_DATA_MAX, &len)) {
		link_count(link, tls_records_in, 1);
		worker->opened_len += len;
		if (sizeof(worker->opened) - worker->opened_len < RECORD_DATA_MAX)
			deliver(link);
		return;
	}
	cause = SSL_get_error(link->ssl, 0);
	if (cause == SSL_ERROR_WANT_READ) {
		note_control_record(link, record.data[0]);
	} else if (cause == SSL_ERROR_ZERO_RETURN) {
		deliver(link);
		stream_ended(link->stream);
	} else {
		refuse_record(link);
	}
}

/* Adds to the record that is held, and opens it if that makes it whole. Returns how much it took.
 */
static size_t extend_held(struct tls_link *link, struct bytes wire, size_t record_len)
{
	size_t had = link->held ? link->held->len : 0, missing = record_len - had;
	size_t taken = MIN(wire.len, missing);
	struct block *whole;

	if (!wire_reserve(link, &link->held,
			  missing <= ROOM_AHEAD_FACTOR * taken ? missing : taken)) {
		deliver(link);
		link_fail(link, CLOSE_MEMORY);
		return taken;
	}
	block_append(link->held, bytes_of(wire.data, taken));
	if (wire_record_len(block_bytes(link->held)) == link->held->len) {
		whole = link->held;
		link->held = NULL;
		open_record(link, block_bytes(whole));
		wire_drop(link, &whole);
	}
	return taken;
}

/* Returns how much it took. */
static size_t take_record(struct tls_link *link, struct bytes wire)
{
	size_t len = wire_record_len(link->held ? block_bytes(link->held) : wire);

	if (len == 0)
		refuse_record(link);
	else if (link->held || len > wire.len)
		return extend_held(link, wire, len);
	else
		open_record(link, bytes_of(wire.data, len));
	return len;
}

void tls_link_received(struct tls_link *link, struct bytes bytes)
{
	if (bytes.len && takes_input(link) && link->phase == TLS_HANDSHAKING) {
		handshake_receive(link, bytes);
		return;
	}
	while (bytes.len && takes_input(link))
		bytes = bytes_after(bytes, take_record(link, bytes));
	deliver(link);
}

/* Anybody on the path can forge a FIN, so only a close_notify vouches for a last, unended line. */
void tls_link_ended(struct tls_link *link)
{
	if (takes_input(link) && link->phase == TLS_ESTABLISHED) {
		link_count(link, tls_truncations, 1);
		link->stream->input_is_cut_short = true;
	}
	stream_ended(link->stream);
}
