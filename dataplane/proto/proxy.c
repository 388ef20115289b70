#include "proto/proxy.h"

#include <errno.h>

#include "base/cursor.h"
#include "base/units.h"
#include "core/shard.h"
#include "core/stream.h"

#define V1_SIGNATURE "PROXY "
#define V1_LINE_MAX 107 /* with its CR LF */

#define V2_SIGNATURE "\r\n\r\n\0\r\nQUIT\n"
#define V2_LOCAL 0x20
#define V2_PROXY 0x21

enum v2_family {
	V2_UNSPECIFIED,
	V2_IPV4,
	V2_IPV6,
	V2_UNIX
};
enum v2_transport {
	V2_NO_TRANSPORT,
	V2_STREAM,
	V2_DATAGRAM
};

#define may_start_with(input, signature) \
	(memcmp((input).data, signature, MIN((input).len, sizeof(signature) - 1)) == 0)

static bool v1_read_ip(char **words, bool is_v6, struct ip *ip)
{
	const char *word = strsep(words, " ");

	return word && (strchr(word, ':') != NULL) == is_v6 && ip_parse(word, ip) == 0;
}

static bool v1_read_port(char **words, uint16_t *port)
{
	const char *word = strsep(words, " ");
	uint64_t number;

	if (!word || units_parse_count(word, &number) || number > UINT16_MAX)
		return false;
	*port = (uint16_t)number;
	return true;
}

static bool v1_read_words(char *words, struct proxy_header *header)
{
	const char *family = strsep(&words, " ");
	bool is_v6 = strcmp(family, "TCP6") == 0;
	struct endpoint server;

	header->names_client = is_v6 || strcmp(family, "TCP4") == 0;
	if (!header->names_client)
		return strcmp(family, "UNKNOWN") == 0;
	return v1_read_ip(&words, is_v6, &header->client.ip) &&
	       v1_read_ip(&words, is_v6, &server.ip) &&
	       v1_read_port(&words, &header->client.port) && v1_read_port(&words, &server.port) &&
	       !words;
}

static int v1_parse(struct bytes input, struct proxy_header *header)
{
	const uint8_t *end = memchr(input.data, '\n', MIN(input.len, V1_LINE_MAX));
	char line[V1_LINE_MAX];

	if (!end)
		return input.len < V1_LINE_MAX ? -EAGAIN : -EBADMSG;
	header->len = (size_t)(end - input.data) + 1;
	if (end[-1] != '\r' || memchr(input.data, '\0', header->len))
		return -EBADMSG;
	*bytes_copy(line, bytes_of(input.data, header->len - strlen("\r\n"))) = '\0';
	return v1_read_words(line + strlen(V1_SIGNATURE), header) ? 0 : -EBADMSG;
}

/* Whatever follows the addresses is TLVs, of which Yodel needs none. */
static int v2_read_client(struct bytes body, bool is_v6, struct proxy_header *header)
{
	struct cursor cursor = cursor_over(body);
	size_t ip_len = is_v6 ? sizeof(struct in6_addr) : sizeof(struct in_addr);
	struct bytes source = cursor_take(&cursor, ip_len);

	cursor_take(&cursor, ip_len);
	header->client.port = cursor_be16(&cursor);
	cursor_be16(&cursor);
	if (!source.data || cursor.ran_short)
		return -EBADMSG;
	header->client.ip = is_v6 ? ip_from_v6(source.data) : ip_from_v4(source.data);
	header->names_client = true;
	return 0;
}

static int v2_parse(struct bytes input, struct proxy_header *header)
{
	struct cursor cursor = cursor_over(input);
	unsigned command, protocol, family;
	struct bytes body;

	cursor_take(&cursor, sizeof(V2_SIGNATURE) - 1);
	command = cursor_u8(&cursor);
	protocol = cursor_u8(&cursor);
	family = protocol >> 4;
	if (cursor.ran_short)
		return -EAGAIN;
	if (command != V2_LOCAL &&
	    (command != V2_PROXY || family > V2_UNIX || (protocol & 0xf) > V2_DATAGRAM))
		return -EBADMSG;
	body = cursor_take(&cursor, cursor_be16(&cursor));
	if (cursor.ran_short)
		return -EAGAIN;
	header->len = input.len - cursor.rest.len;
	if (command == V2_LOCAL || (family != V2_IPV4 && family != V2_IPV6))
		return 0;
	return v2_read_client(body, family == V2_IPV6, header);
}

int proxy_parse(struct bytes input, struct proxy_header *header)
{
	*header = (struct proxy_header){ 0 };
	if (input.len == 0)
		return -EAGAIN;
	if (may_start_with(input, V1_SIGNATURE))
		return v1_parse(input, header);
	return may_start_with(input, V2_SIGNATURE) ? v2_parse(input, header) : -EBADMSG;
}

static size_t proxy_input(struct stream *stream, struct bytes input, bool at_end UNUSED)
{
	struct proxy_header header;
	int rc = proxy_parse(input, &header);

	if (rc == -EBADMSG)
		session_close(&stream->session, CLOSE_PROTOCOL);
	if (rc)
		return 0;
	if (header.names_client)
		stream_set_client(stream, &header.client);
	shard_count(stream->session.shard, proxy_headers, 1);
	return header.len;
}

static void proxy_farewell(struct session *session, enum close_reason reason)
{
	shard_count(session->shard, proxy_bad, reason == CLOSE_PROTOCOL);
	shard_count(session->shard, proxy_unfinished,
		    reason != CLOSE_PROTOCOL && !close_reason_is_departure(reason));
}

const struct codec proxy_codec = { .input = proxy_input, .farewell = proxy_farewell };
