#include "proto/http/static.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/ascii.h"
#include "core/file.h"
#include "core/shard.h"
#include "proto/http/date.h"
#include "proto/http/response.h"
#include "proto/http/static_conditions.h"
#include "proto/http/static_path.h"

/* Leaves room in a response's head for the rest. */
#define LOCATION_MAX KIB

/* What is kept of a request while its file is being opened. */
struct inquiry {
	struct file_request file;
	const struct codec *codec; /* to go back to */
	struct http_manner manner;
	struct bytes conditions[CONDITION_COUNT];
	struct bytes location; /* where to look if it is a folder; empty for an index */
	uint8_t texts[]; /* what the others point to */
};

/* Has the stream meanwhile, so that HTTP neither takes the next request nor closes. */
static const struct codec waiting_codec;

static const struct {
	enum llhttp_status status;
	const char *cause;
} failures[] = {
	[FILE_MISSING] = { HTTP_STATUS_NOT_FOUND, "there is nothing at this path" },
	[FILE_FORBIDDEN] = { HTTP_STATUS_FORBIDDEN, "the server may not read this file" },
	[FILE_BUSY] = { HTTP_STATUS_SERVICE_UNAVAILABLE,
			"the server has too many files open (limits.files, ulimit -n)" },
	[FILE_FAILED] = { HTTP_STATUS_INTERNAL_SERVER_ERROR, "this file could not be read" },
};

static void fail(struct session *session, struct http_manner manner, enum file_outcome outcome)
{
	struct http_response response;

	http_response_start_for(&response, session, manner, failures[outcome].status);
	if (outcome == FILE_BUSY)
		http_response_header(&response, "Retry-After", "1");
	http_response_send_cause(&response, failures[outcome].cause);
}

static void redirect(struct session *session, const struct inquiry *inquiry)
{
	struct http_response response;

	if (inquiry->location.len > LOCATION_MAX) {
		http_response_start_for(&response, session, inquiry->manner,
					HTTP_STATUS_URI_TOO_LONG);
	} else {
		http_response_start_for(&response, session, inquiry->manner,
					HTTP_STATUS_MOVED_PERMANENTLY);
		writer_text(&response.head, "Location: ");
		writer_put(&response.head, inquiry->location);
		writer_text(&response.head, "\r\n");
	}
	http_response_send_cause(&response, "this is a folder; end its path with a slash");
}

static void put_range(struct http_response *response, const struct selection *selection,
		      uint64_t size)
{
	char range[80];

	if (selection->status == HTTP_STATUS_PARTIAL_CONTENT)
		snprintf(range, sizeof(range), "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64,
			 selection->offset, selection->offset + selection->len - 1, size);
	else if (selection->status == HTTP_STATUS_RANGE_NOT_SATISFIABLE)
		snprintf(range, sizeof(range), "bytes */%" PRIu64, size);
	else
		return;
	http_response_header(response, "Content-Range", range);
}

static void put_validators(struct http_response *response, const struct file *file)
{
	/* A date in the future would hide every change until then from If-Modified-Since. */
	int64_t modified_s = MIN(file->modified_s, file->shard->wall_s);

	http_response_header(response, "ETag", static_etag(file).text);
	http_response_header(response, "Last-Modified", http_date_text(modified_s).text);
	/* Or a browser would guess a lifetime, and miss a deployment. */
	http_response_header(response, "Cache-Control", "no-cache");
	http_response_header(response, "Accept-Ranges", "bytes");
	http_response_header(response, "X-Content-Type-Options", "nosniff");
}

static void send_file(struct session *session, const struct inquiry *inquiry, struct file *file)
{
	struct selection selection = static_select(inquiry->conditions, file);
	struct http_response response;

	http_response_start_for(&response, session, inquiry->manner, selection.status);
	put_validators(&response, file);
	put_range(&response, &selection, file->size);
	if (selection.status == HTTP_STATUS_NOT_MODIFIED)
		http_response_send_head(&response, NULL, 0);
	else if (selection.status == HTTP_STATUS_PRECONDITION_FAILED)
		http_response_send_cause(&response, "the file has changed");
	else if (selection.status == HTTP_STATUS_RANGE_NOT_SATISFIABLE)
		http_response_send_cause(&response, "the range lies beyond the file's end");
	else if (http_response_send_head(&response, static_type(inquiry->file.path), selection.len))
		file_send(file, selection.offset, selection.len);
}

static void answer(struct stream *stream, struct file *file)
{
	const struct inquiry *inquiry = container_of(file->request, struct inquiry, file);
	struct session *session = &stream->session;

	stream_switch_codec(stream, inquiry->codec);
	if (file->outcome == FILE_REGULAR)
		send_file(session, inquiry, file);
	else if (file->outcome == FILE_FOLDER && inquiry->location.len)
		redirect(session, inquiry);
	else
		fail(session, inquiry->manner,
		     file->outcome == FILE_FOLDER ? FILE_MISSING : file->outcome);
	if (!inquiry->manner.keeps_alive)
		session_close(session, CLOSE_REQUESTED);
}

/* A header that repeats means what its values do as one list. */
static void put_header(struct writer *out, const struct http_request *request, const char *name)
{
	const char *separator = "";
	unsigned index = 0;
	struct bytes value;

	while ((value = http_header_next(request, name, &index)).data) {
		writer_text(out, separator);
		writer_put(out, value);
		separator = ",";
	}
}

static void put_query_without_token(struct writer *out, struct bytes query)
{
	const char *separator = "?";

	while (query.len) {
		struct bytes parameter = ascii_split(&query, '&'), value = parameter;

		if (bytes_equal(ascii_split(&value, '='), bytes_of_text("token")))
			continue;
		writer_text(out, separator);
		writer_put(out, parameter);
		separator = "&";
	}
}

/* Relative, so that it holds under a proxy's prefix and can never name another host. */
static void put_location(struct writer *out, const struct http_request *request)
{
	const uint8_t *slash = memrchr(request->path.data, '/', request->path.len);
	struct bytes last = bytes_after(request->path, (size_t)(slash - request->path.data));

	if (last.len == strlen("/"))
		return;
	writer_text(out, ".");
	writer_put(out, last);
	writer_text(out, "/");
	put_query_without_token(out, request->query);
}

static struct bytes written_since(const struct writer *out, size_t start)
{
	return bytes_of(out->data + start, out->len - start);
}

/* As if every header were a condition. */
static size_t texts_len_max(const struct http_request *request, struct bytes path)
{
	size_t len = path.len + request->path.len + request->query.len + sizeof("./?");

	for (unsigned i = 0; i < request->field_count; i++)
		len += request->fields[i].value.len + sizeof(",");
	return len;
}

static struct inquiry *inquiry_new(const struct http_request *request, struct bytes path)
{
	struct session *session = http_session(request);
	size_t capacity = texts_len_max(request, path), start;
	struct inquiry *inquiry = heap_alloc(&session->shard->heap, sizeof(*inquiry) + capacity);
	struct writer texts;

	if (!inquiry)
		return NULL;
	*inquiry = (struct inquiry){
		.file = { session->shard->settings->http_root, (char *)inquiry->texts, answer },
		.codec = session->codec,
		.manner = request->manner,
	};
	texts = writer_over(inquiry->texts, capacity);
	writer_put(&texts, path);
	for (enum condition i = 0; i < CONDITION_COUNT; i++) {
		start = texts.len;
		if (i != CONDITION_RANGE || !request->manner.is_head)
			put_header(&texts, request, condition_headers[i]);
		inquiry->conditions[i] = written_since(&texts, start);
	}
	start = texts.len;
	put_location(&texts, request);
	inquiry->location = written_since(&texts, start);
	return inquiry;
}

static void begin_inquiry(const struct http_request *request, struct bytes path)
{
	struct session *session = http_session(request);
	struct inquiry *inquiry = inquiry_new(request, path);

	publish_settle(session); /* earlier requests' receipts are for HTTP to write */
	if (inquiry && file_open(request->stream, &inquiry->file)) {
		stream_switch_codec(request->stream, &waiting_codec);
		return;
	}
	heap_free(&session->shard->heap, inquiry);
	fail(session, request->manner, FILE_BUSY);
}

void static_serve(struct http_request *request)
{
	char buffer[PATH_MAX];
	struct writer path = writer_over(buffer, sizeof(buffer));
	int rc = static_path(&path, request->path);

	if (rc == -EINVAL)
		http_fail(request, HTTP_STATUS_BAD_REQUEST,
			  "a % in a path needs two hex digits; write % itself as %25");
	else if (rc)
		fail(http_session(request), request->manner, FILE_MISSING);
	else
		begin_inquiry(request, writer_bytes(&path));
}

bool static_is_offered(const struct settings *settings)
{
	return settings->http_root && *settings->http_root;
}
