#include "proto/http/request.h"

#include "base/ascii.h"
#include "proto/http/response.h"

struct bytes http_header_next(const struct http_request *request, const char *name, unsigned *index)
{
	struct bytes wanted = bytes_of_text(name);

	while (*index < request->field_count) {
		const struct http_field *field = &request->fields[(*index)++];

		if (ascii_equal(http_span_bytes(request->head, field->name), wanted))
			return ascii_trim(http_span_bytes(request->head, field->value));
	}
	return bytes_of(NULL, 0);
}

struct bytes http_header(const struct http_request *request, const char *name)
{
	unsigned index = 0;

	return http_header_next(request, name, &index);
}

bool http_header_lists(const struct http_request *request, const char *name, const char *token)
{
	unsigned index = 0;
	struct bytes list;

	while ((list = http_header_next(request, name, &index)).data) {
		while (list.len) {
			struct bytes item = ascii_split(&list, ',');

			if (ascii_is(ascii_trim(ascii_split(&item, ';')), token))
				return true;
		}
	}
	return false;
}

bool http_percent_decode(struct writer *out, struct bytes text)
{
	bool is_whole = true;

	for (size_t i = 0; i < text.len; i++) {
		bool has_digits = text.data[i] == '%' && text.len - i > 2;
		int high = has_digits ? ascii_hex_value(text.data[i + 1]) : -1;
		int low = has_digits ? ascii_hex_value(text.data[i + 2]) : -1;

		if (high >= 0 && low >= 0) {
			writer_u8(out, (uint8_t)(high << 4 | low));
			i += 2;
		} else {
			writer_u8(out, text.data[i]);
			is_whole &= text.data[i] != '%';
		}
	}
	return is_whole;
}

bool http_query(const struct http_request *request, const char *name, struct writer *value)
{
	for (struct bytes rest = request->query; rest.len;) {
		struct bytes parameter = ascii_split(&rest, '&');

		if (bytes_equal(ascii_split(&parameter, '='), bytes_of_text(name))) {
			http_percent_decode(value, parameter);
			return true;
		}
	}
	return false;
}

/* A browser that reconnects repeats the first URL, so the header is the newer of the two. */
static bool read_after(const struct http_request *request, struct join_request *join)
{
	uint8_t buffer[sizeof(struct position_text)];
	struct writer value = writer_over(buffer, sizeof(buffer));

	writer_put(&value, http_header(request, "Last-Event-ID"));
	if (value.len == 0 && !http_query(request, "after", &value))
		return true;
	if (bytes_equal(writer_bytes(&value), bytes_of_text("last"))) {
		join->after = AFTER_LAST_VALUE;
		return true;
	}
	join->after = AFTER_POSITION;
	return position_parse(writer_bytes(&value), &join->position) == 0;
}

static bool read_delivery(const struct http_request *request, struct join_request *join)
{
	uint8_t buffer[sizeof("latest")];
	struct writer value = writer_over(buffer, sizeof(buffer));

	if (!http_query(request, "delivery", &value))
		return true;
	if (bytes_equal(writer_bytes(&value), bytes_of_text("all")))
		join->delivery = DELIVERY_ALL;
	else if (bytes_equal(writer_bytes(&value), bytes_of_text("latest")))
		join->delivery = DELIVERY_LATEST;
	return join->delivery != DELIVERY_AS_ROOM;
}

bool http_join_options(const struct http_request *request, struct join_request *join)
{
	const char *fault = NULL;

	*join = (struct join_request){ .room = request->room };
	if (!read_after(request, join))
		fault = "after takes last, or a position that this server gave, as does "
			"Last-Event-ID";
	else if (!read_delivery(request, join))
		fault = "delivery takes all or latest";
	if (fault)
		http_fail(request, HTTP_STATUS_BAD_REQUEST, fault);
	return !fault;
}
