#include "core/file.h"

#include "core/shard.h"

bool file_open(struct stream *stream, struct file_request *request)
{
	struct session *session = &stream->session;
	struct file *file = session->transport->open_file(session, request);

	if (!file) {
		shard_count(session->shard, files_refused, 1);
		return false;
	}
	*file = (struct file){
		.request = request,
		.stream = stream,
		.session_id = session->id,
		.transport = session->transport,
		.shard = session->shard,
	};
	stream_set_has_file(stream, true);
	return true;
}

void file_send(struct file *file, uint64_t offset, uint64_t len)
{
	struct session *session = &file->stream->session;

	if (len == 0 || session->state != SESSION_OPEN)
		return;
	if (!output_add_file(session, file)) {
		session_close(session, CLOSE_MEMORY);
		return;
	}
	file->offset = offset;
	file->unsent = len;
	session_mark_dirty(session);
}

static bool is_wanted(const struct file *file)
{
	const struct session *session = &file->stream->session;

	return session->id == file->session_id && session->state == SESSION_OPEN;
}

void file_opened(struct file *file)
{
	shard_count(file->shard, files_refused, file->outcome == FILE_BUSY);
	shard_count(file->shard, file_errors, file->outcome == FILE_FAILED);
	if (is_wanted(file))
		file->request->answer(file->stream, file);
	heap_free(&file->shard->heap, file->request);
	file->request = NULL;
	if (!file->unsent)
		file_close(file);
}

/* While answer() runs, a close can cut the output. file_opened() then finishes the job. */
void file_close(struct file *file)
{
	file->unsent = 0;
	if (file->request)
		return;
	if (is_wanted(file))
		stream_set_has_file(file->stream, false);
	file->transport->close_file(file);
}
