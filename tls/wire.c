/* The bytes on their way to and from OpenSSL. */
#include "base/cursor.h"
#include "tls/link_parts.h"

/* What TLS 1.2 lets a cipher add to a record. */
#define RECORD_EXPANSION_MAX 2048

bool wire_reserve(struct tls_link *link, struct block **block, size_t extra)
{
	struct session *session = link_session(link);
	struct bytes kept = *block ? block_bytes(*block) : bytes_of(NULL, 0);
	struct block *grown;

	if (*block && block_room(*block) >= extra)
		return true;
	grown = block_new(session->shard, kept.len + extra);
	if (!grown)
		return false;
	block_append(grown, kept);
	wire_drop(link, block);
	*block = block_hold(session, grown);
	block_release(session->shard, grown);
	memory_note_holder(&session->shard->memory, session->pinned);
	return true;
}

void wire_drop(struct tls_link *link, struct block **block)
{
	if (*block)
		block_let_go(link_session(link), *block);
	*block = NULL;
}

size_t wire_record_len(struct bytes bytes)
{
	struct cursor header = cursor_over(bytes);
	uint8_t type = cursor_u8(&header);
	uint16_t version = cursor_be16(&header), len = cursor_be16(&header);

	if (bytes.len && (type < SSL3_RT_CHANGE_CIPHER_SPEC || type > SSL3_RT_APPLICATION_DATA))
		return 0;
	if (header.ran_short)
		return SSL3_RT_HEADER_LENGTH;
	if (version >> 8 != SSL3_VERSION_MAJOR || len > RECORD_DATA_MAX + RECORD_EXPANSION_MAX)
		return 0;
	return SSL3_RT_HEADER_LENGTH + len;
}

static int read_wire(BIO *bio, char *data, size_t room, size_t *count)
{
	const struct tls_link *link = BIO_get_data(bio);
	struct bytes *unread = &link->worker->unread;

	*count = MIN(room, unread->len);
	bytes_copy(data, bytes_of(unread->data, *count));
	*unread = bytes_after(*unread, *count);
	if (*count)
		BIO_clear_retry_flags(bio);
	else
		BIO_set_retry_read(bio);
	return *count > 0;
}

static int write_wire(BIO *bio, const char *data, size_t len, size_t *count)
{
	struct tls_link *link = BIO_get_data(bio);

	BIO_clear_retry_flags(bio);
	*count = len;
	/* It is an alert, under a number that the kernel has used. The kernel seals it anew. */
	if (link->offload.sending.place == TLS_IN_KERNEL)
		return 1;
	if (!wire_reserve(link, &link->sealed, len))
		return 0;
	block_append(link->sealed, bytes_of(data, len));
	link->stream->layer_has_output = true;
	return 1;
}

static long control_wire(UNUSED BIO *bio, int command, UNUSED long number, UNUSED void *pointer)
{
	return command == BIO_CTRL_FLUSH;
}

BIO_METHOD *wire_method_new(void)
{
	BIO_METHOD *method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "stream");

	if (method) {
		BIO_meth_set_read_ex(method, read_wire);
		BIO_meth_set_write_ex(method, write_wire);
		BIO_meth_set_ctrl(method, control_wire);
	}
	return method;
}

bool wire_attach(struct tls_link *link)
{
	BIO *bio = BIO_new(link->worker->wire_method);

	if (!bio)
		return false;
	BIO_set_data(bio, link);
	BIO_set_init(bio, 1);
	SSL_set_bio(link->ssl, bio, bio);
	return true;
}
