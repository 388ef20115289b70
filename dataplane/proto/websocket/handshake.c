#include "proto/websocket/handshake.h"

/* OpenSSL 3's newer calls would take a lock and allocate in every handshake. */
#define OPENSSL_API_COMPAT 10101
#include <openssl/sha.h>

#include "base/ascii.h"
#include "base/base64.h"
#include "core/shard.h"
#include "proto/http/response.h"
#include "proto/websocket/unbase64.h"

#define VERSION "13"
#define KEY_SUFFIX "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
#define KEY_BYTES 16
#define KEY_TEXT_BYTES 24
#define SUBPROTOCOL_MAX 255

/* Empty unless there is exactly one. */
static struct bytes only_header(const struct http_request *request, const char *name)
{
	unsigned index = 0;
	struct bytes value = http_header_next(request, name, &index);

	return http_header_next(request, name, &index).data ? bytes_of(NULL, 0) : value;
}

static bool is_key(struct bytes text)
{
	uint8_t buffer[KEY_TEXT_BYTES];
	struct bytes key;

	return text.len == KEY_TEXT_BYTES && unbase64(text, buffer, &key) && key.len == KEY_BYTES;
}

static bool is_token(struct bytes text)
{
	for (size_t i = 0; i < text.len; i++)
		if (text.data[i] <= ' ' || text.data[i] > '~' ||
		    strchr("\"(),/:;<=>?@[\\]{}", text.data[i]))
			return false;
	return text.len > 0;
}

static bool speaks(const struct ws_endpoint *endpoint, struct bytes subprotocol)
{
	if (endpoint->subprotocol)
		return bytes_equal(subprotocol, bytes_of_text(endpoint->subprotocol));
	return subprotocol.len <= SUBPROTOCOL_MAX && is_token(subprotocol);
}

/* A browser that offered any gives up unless one is chosen. */
static void put_subprotocol(struct writer *head, const struct http_request *request,
			    const struct ws_endpoint *endpoint)
{
	unsigned index = 0;
	struct bytes list;

	while ((list = http_header_next(request, "Sec-WebSocket-Protocol", &index)).data) {
		while (list.len) {
			struct bytes offer = ascii_trim(ascii_split(&list, ','));

			if (!speaks(endpoint, offer))
				continue;
			writer_text(head, "Sec-WebSocket-Protocol: ");
			writer_put(head, offer);
			writer_text(head, "\r\n");
			return;
		}
	}
}

static void put_accept(struct writer *head, struct bytes key)
{
	uint8_t digest[SHA_DIGEST_LENGTH];
	SHA_CTX sha;

	SHA1_Init(&sha);
	SHA1_Update(&sha, key.data, key.len);
	SHA1_Update(&sha, KEY_SUFFIX, strlen(KEY_SUFFIX));
	SHA1_Final(digest, &sha);
	writer_text(head, "Sec-WebSocket-Accept: ");
	base64_put(head, bytes_of(digest, sizeof(digest)));
	writer_text(head, "\r\n");
}

static void refuse_version(const struct http_request *request)
{
	struct http_response response;

	http_response_start(&response, request, HTTP_STATUS_UPGRADE_REQUIRED);
	http_response_header(&response, "Upgrade", "websocket");
	http_response_header(&response, "Connection", "Upgrade");
	http_response_header(&response, "Sec-WebSocket-Version", VERSION);
	http_response_send_cause(&response, "Sec-WebSocket-Version must be " VERSION);
}

static const char *find_fault(const struct http_request *request, struct bytes key)
{
	if (request->manner.is_http_1_0)
		return "a WebSocket needs HTTP/1.1; in nginx, set proxy_http_version 1.1";
	if (!http_header_lists(request, "Connection", "upgrade"))
		return "a WebSocket needs Connection: Upgrade; a proxy must set it again";
	if (!is_key(key))
		return "a WebSocket needs one Sec-WebSocket-Key, of 16 bytes in base64";
	return NULL;
}

static bool accept_key(const struct http_request *request, struct bytes key,
		       const struct ws_endpoint *endpoint, const struct join_request *join)
{
	struct http_response response;

	http_response_start(&response, request, HTTP_STATUS_SWITCHING_PROTOCOLS);
	http_response_header(&response, "Upgrade", "websocket");
	http_response_header(&response, "Connection", "Upgrade");
	put_accept(&response.head, key);
	put_subprotocol(&response.head, request, endpoint);
	if (!http_response_hand_over(&response, &endpoint->codec, join))
		return false;
	shard_count(http_session(request)->shard, websocket_opened, 1);
	return true;
}

bool ws_handshake(const struct http_request *request, const struct ws_endpoint *endpoint,
		  const struct join_request *join)
{
	struct bytes key = only_header(request, "Sec-WebSocket-Key");
	const char *fault = find_fault(request, key);

	if (fault)
		http_fail(request, HTTP_STATUS_BAD_REQUEST, fault);
	else if (!ascii_is(only_header(request, "Sec-WebSocket-Version"), VERSION))
		refuse_version(request);
	else
		return accept_key(request, key, endpoint, join);
	return false;
}
