/* A session: one client, whatever its protocol and however its bytes travel.
 *
 * Threading: a session belongs to one worker for life.
 * Ownership: its transport embeds it in an object from a pool, and ends it with session_destroy().
 * The core never frees one, and keeps pointers to it that it checks against `id`, so the memory
 * must come from a `struct pool` that lasts as long as the worker runs.
 */
#pragma once

#include "core/codec.h"
#include "core/listener.h"
#include "core/name.h"
#include "core/output.h"
#include "core/timer.h"

struct file_request;

/* What the core asks of whatever carries a session's bytes. The first two are never called from
 * inside a call that a codec made. */
struct transport {
	/* Act on the session's output and state. Called at the end of a turn in which either
	 * changed, once. It may destroy the session. */
	void (*flush)(struct session *session);
	/* Input that waited, for credit or for session_resume_later(), may go on. Also called once
	 * the session is no longer open, before its next flush(), to drop that input. */
	void (*resume)(struct session *session);

	/* Streams only; see core/file.h. Starts to open a file, or gives NULL at limits.files. */
	struct file *(*open_file)(struct session *session, const struct file_request *request);
	void (*close_file)(struct file *file);

	/* From a timer: ends the session, without a word, if screen_cuts_off() its source. A stream
	 * also takes up the time limits now in force. */
	void (*review)(struct session *session);
};

enum session_state {
	SESSION_OPEN,
	SESSION_CLOSING, /* takes no more input; what is in its output should still be sent */
	SESSION_ABORTED, /* send nothing more: destroy it as soon as the kernel lets go */
};

struct session {
	/* What a delivery touches comes first. */
	struct output output;
	struct list in_dirty;
	const struct codec *codec;
	struct shard *shard;
	uint64_t id; /* never reused; 0 once destroyed */
	/* These share one word, since every idle member pays for it. */
	uint64_t pinned : 42; /* the memory that it keeps in use, in bytes */
	unsigned state : 2; /* enum session_state */
	unsigned listener : 7; /* the index of the one that it came by */
	bool may_use_rooms : 1; /* with no token; see core/access.h */
	bool wound_down : 1; /* it has left its rooms and dropped its input */
	bool is_local : 1; /* the client is on loopback or a Unix socket */
	bool is_admin : 1; /* as its service is */
	bool has_dossier : 1; /* see core/dossier.h */
	uint8_t times_reached; /* a fan-out's own, and 0 outside one */

	const struct transport *transport;
	/* NULL until it picks one. Any worker may read it under the lock of one of its rooms. */
	struct name *_Atomic name;
	struct list members; /* of struct member, the last joined last */
	struct list latest; /* of struct latest: what is unsent for delivery = latest */
	struct list in_shard, in_waiting;
	uint32_t member_count;
	uint32_t in_flight; /* bytes published that some worker has yet to take */
};

/* `is_local`: the client is on loopback or a Unix socket. Returns false, and counts it, at
 * limits.connections. */
bool session_open(struct session *session, struct shard *shard, const struct transport *transport,
		  const struct codec *codec, const struct listener *listener, bool is_local);

/* For the debug log, once the session is open. `client` is zero if it has no address. */
void session_log_open(const struct session *session, const struct listener *listener,
		      const struct endpoint *client);

/* Starts to close: the codec says its farewell, and the transport sees the new state at the end
 * of the turn. Safe at any time, and harmless on a session that is not open. A close on request, or
 * for a drain, a stop or an upgrade, waits with input paused for receipts that the cluster owes. */
void session_close(struct session *session, enum close_reason reason);
/* The same with no wait, for when no receipt could follow. */
void session_close_now(struct session *session, enum close_reason reason);
/* The same with no farewell, for when nothing more can be sent. */
void session_abort(struct session *session);

/* Leaves its rooms and releases all that the core holds for it. For its transport to call, from
 * flush() or a timer, once no output is lent and every session_alloc() is freed. */
void session_destroy(struct session *session);

/* Queues a copy of whole frames. Past limits.backlog, or out of memory, it closes the session. */
void session_write(struct session *session, struct bytes frames);
/* The same with no copy: the caller writes exactly `len` bytes, at least 1, before it next calls
 * the core. If the session is closing, the writer has no room. */
struct writer session_write_in_place(struct session *session, size_t len);
/* Like session_write(), from a codec's farewell(), where no limit applies. */
void session_write_farewell(struct session *session, struct bytes frames);
/* The same for a block that other members get too. Returns whether it was queued. */
bool session_share(struct session *session, struct block *block);

/* For the core: calls the transport's flush() now. */
void session_flush(struct session *session);
/* Has the transport's flush() called at the end of this turn. */
void session_mark_dirty(struct session *session);
/* Has the transport's resume() called later in this turn, or in the next. */
void session_resume_later(struct session *session);

/* Memory that counts against limits.memory, with this session as its holder. NULL when out. */
void *session_alloc(struct session *session, size_t size);
void session_free(struct session *session, void *memory);
/* The same accounting, for memory that a library holds on the session's behalf. */
void session_charge(struct session *session, size_t size);
void session_discharge(struct session *session, size_t size);

/* The name that it picked, or else one made from its id in `spare`. */
struct bytes session_name(const struct session *session, uint8_t spare[MEMBER_NAME_MAX]);
/* A name is 1 to MEMBER_NAME_MAX bytes of printable UTF-8 with no space. Where the server takes
 * tokens it gets GUEST_MARK in front, so tell the client its session_name() afterwards. */
enum refusal session_rename(struct session *session, struct bytes name);
/* Makes it nameless again, unless a token gave the name. */
void session_forget_name(struct session *session);
/* For the core: takes the name, which may be NULL, and announces it. */
void session_adopt_name(struct session *session, struct name *name);

/* Whether the session may use rooms at all, and this can name one. Counts a refusal. For its rights
 * in that room, see access_check_right(). */
enum refusal session_check_room(struct session *session, struct bytes room);
