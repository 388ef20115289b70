/* libyodel: a non-blocking client for Yodel's rooms, over UDP or DTLS.
 *
 * A handle is one client of one server. It repairs loss, keeps order, reconnects, and resumes each
 * room where it left off. Whatever it cannot make good, it reports. It starts no thread, and runs
 * only when you call it:
 *
 *	struct pollfd input = { yodel_fd(yodel), POLLIN };
 *
 *	do
 *		poll(&input, 1, yodel_timeout_ms(yodel));
 *	while (yodel_process(yodel) == 0);
 *
 * Requests, such as yodel_join() and yodel_publish(), only queue. They may be made before there is
 * a connection, and leave in order, packed together, from the next yodel_process().
 *
 * Errors: a function that returns an int gives 0 or a negative errno. After an error the call has
 * had no effect, and no event comes of it.
 *
 * Threading: one thread at a time may use a handle. Handles share nothing.
 *
 * Ownership: the library copies what it needs of an argument before it returns. An event, and all
 * that it points to, lasts until your handler returns.
 *
 * Compatibility: a program built with this header runs with every later libyodel.so.0. Structures
 * grow only at the end. In an options structure, zero every byte and then set `size` to its sizeof,
 * as an initializer does; zero always means the default, and so does a NULL pointer to one. An
 * option or flag that the library at hand does not know gives -ENOTSUP. Ignore the event types and
 * event flags that you do not know, and expect reasons that are not listed here.
 */
#ifndef YODEL_H
#define YODEL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct yodel;

/* The version of the library that is running, such as "0.1.0". */
const char *yodel_version(void);

/*
 * Positions
 */

/* A message's place in its room. Keep one to resume from; do no arithmetic on it. */
struct yodel_position {
	uint64_t opaque[2];
};

#define YODEL_POSITION_TEXT_SIZE 64

/* Writes the URL-safe form that every Yodel protocol uses, and returns `text`. */
char *yodel_position_format(struct yodel_position position, char text[YODEL_POSITION_TEXT_SIZE]);

/* Reads that form. Returns 0 or -EINVAL. */
int yodel_position_parse(const char *text, struct yodel_position *position);

/*
 * Events
 */

/* Each type names the fields that it sets. The others are zero, or empty strings. */
enum yodel_event_type {
	/* A session began. `name` is yours; `len` is the largest message that may be published. */
	YODEL_CONNECTED = 1,
	/* A session ended, or an attempt at one failed, and the library will try again.
	 * `reason`, `text`. */
	YODEL_DISCONNECTED = 2,
	/* The same, but trying again is useless. Only yodel_close() remains. `reason`, `text`. */
	YODEL_CLOSED = 3,

	/* You are in `room`, with `count` members in all, and get what follows `position`. It comes
	 * again after each reconnect, with YODEL_EVENT_RESUMED. */
	YODEL_JOINED = 4,
	/* You are not in `room`, and the library will not ask again. `reason`, `text`. It can
	 * follow YODEL_JOINED, when a new token does not grant the room. */
	YODEL_JOIN_REFUSED = 5,
	/* Messages of `room` up to `position` may have been missed, and cannot be had. It follows
	 * YODEL_JOINED. A pattern has no history, so for one, every reconnect is a gap. */
	YODEL_GAP = 6,
	/* `data` and `len`, from `name`, at `position` in `room`. `pattern`, if one matched. */
	YODEL_MESSAGE = 7,
	/* The same for a message of `len` bytes that no datagram holds. `data` is NULL. */
	YODEL_TOO_LARGE = 8,
	/* `name` came to `room`, or went. Only with YODEL_JOIN_PRESENCE. */
	YODEL_MEMBER_JOINED = 9,
	YODEL_MEMBER_LEFT = 10,
	/* `name` is in `room`: part of the answer to yodel_who(). `tag`. */
	YODEL_MEMBER = 11,
	/* Like YODEL_MESSAGE, but the answer to yodel_get_last(). `tag`. One that no datagram holds
	 * has a NULL `data`. */
	YODEL_LAST_VALUE = 12,

	/* The outcomes. Each request that takes a tag gets exactly one, in the order in which the
	 * requests were made, with its `tag` and `room`. */

	/* The message is in the room, once, at `position`. */
	YODEL_PUBLISHED = 13,
	/* A request other than a publish was carried out. `count`. */
	YODEL_DONE = 14,
	/* The request had no effect. `reason`, `text`. */
	YODEL_REFUSED = 15,
	/* The request was sent, but its session ended before the answer came, or the server itself
	 * could not tell, so it may or may not have had its effect. The library never sends it
	 * again. `reason`, `text`. */
	YODEL_UNKNOWN = 16
};

enum yodel_reason {
	YODEL_REASON_NONE = 0,

	/* Why a request or a join was refused. */
	YODEL_REASON_UNSUPPORTED = 1,
	YODEL_REASON_MALFORMED = 2,
	YODEL_REASON_DENIED = 3,
	YODEL_REASON_BAD_ROOM = 4,
	YODEL_REASON_BAD_NAME = 5,
	YODEL_REASON_ALREADY_MEMBER = 6,
	YODEL_REASON_NOT_MEMBER = 7,
	YODEL_REASON_TOO_LARGE = 8,
	YODEL_REASON_TOO_MANY_ROOMS = 9,
	YODEL_REASON_TOO_MANY_PATTERNS = 10,
	YODEL_REASON_TOO_MANY_JOINS = 11,
	YODEL_REASON_WORKER_FULL = 12,
	YODEL_REASON_LAST_VALUES_FULL = 13,
	YODEL_REASON_SERVER_MEMORY = 14,
	YODEL_REASON_BAD_TOKEN = 15,
	YODEL_REASON_EXPIRED = 16,
	YODEL_REASON_BANNED = 17,
	YODEL_REASON_BUSY = 18, /* too many tokens came at once; send it again */
	YODEL_REASON_UNAVAILABLE = 19, /* the server cannot reach its cluster; send it again */
	YODEL_REASON_STORAGE_FULL = 20, /* the cluster would not store it */

	/* Why an outcome is unknown, although the session goes on. */
	YODEL_REASON_UNSURE = 21, /* the cluster did not answer the server in time */
	YODEL_REASON_NOT_KEPT = 22, /* it was published, but is not the last value */

	/* Why the server ended a session, or would not begin one. */
	YODEL_REASON_CLOSE_REQUESTED = 0x10000,
	YODEL_REASON_CLOSE_IDLE = 0x10001,
	YODEL_REASON_CLOSE_SLOW = 0x10002,
	YODEL_REASON_CLOSE_MEMORY = 0x10003,
	YODEL_REASON_CLOSE_PROTOCOL = 0x10004,
	YODEL_REASON_CLOSE_SHUTDOWN = 0x10005,
	YODEL_REASON_CLOSE_FULL = 0x10006,
	YODEL_REASON_CLOSE_DENIED = 0x10007,
	YODEL_REASON_CLOSE_BAD_OPTION = 0x10008,
	YODEL_REASON_CLOSE_BAD_TOKEN = 0x10009,
	YODEL_REASON_CLOSE_EXPIRED = 0x1000a,
	YODEL_REASON_CLOSE_BANNED = 0x1000b,
	YODEL_REASON_CLOSE_KICKED = 0x1000c,
	YODEL_REASON_CLOSE_GAP = 0x1000d, /* the server missed messages; YODEL_GAP tells where */

	/* What the library found for itself. */
	YODEL_REASON_TIMEOUT = 0x20000,
	YODEL_REASON_UNREACHABLE = 0x20001, /* the network says so */
	YODEL_REASON_RESET = 0x20002, /* the server no longer knows the session */
	YODEL_REASON_VERSION = 0x20003, /* the server speaks another version of the protocol */
	YODEL_REASON_BAD_SERVER = 0x20004, /* it broke the protocol */
	YODEL_REASON_NO_MEMORY = 0x20005,
	YODEL_REASON_CANCELLED = 0x20006, /* by yodel_close() */
	YODEL_REASON_CERTIFICATE = 0x20007 /* the server's is not trusted, or it refused ours */
};

#define YODEL_EVENT_RESUMED 0x1U /* YODEL_JOINED: the library joined again by itself */
#define YODEL_EVENT_PATTERN 0x2U /* `room` is a glob that was joined, and has no position */
#define YODEL_EVENT_VOUCHED 0x4U /* a token proved `name` */
#define YODEL_EVENT_LATEST 0x8U /* the room is delivered as YODEL_DELIVERY_LATEST */

/* No string is ever NULL, and each ends with a zero. */
struct yodel_event {
	size_t size; /* of this structure, in the library that is running */
	uint32_t type; /* enum yodel_event_type */
	uint32_t flags; /* YODEL_EVENT_* */
	const char *room;
	size_t room_len; /* a room that a pattern matched may have zeros in its name */
	const char *pattern;
	const char *name;
	const void *data; /* any bytes, with no zero added */
	size_t len;
	struct yodel_position position;
	uint64_t tag;
	uint32_t count;
	uint32_t reason; /* enum yodel_reason */
	const char *text; /* the reason in words: one line that is safe to print */
};

/* Called only from yodel_process() and yodel_close(). It may call anything but those two. */
typedef void yodel_handler(void *context, const struct yodel_event *event);

/*
 * The handle
 */

/* Sends parity packets both ways, which repair a single loss with no round trip. */
#define YODEL_OPEN_FEC 0x1U
/* dtls:// only: accepts any certificate, so whoever is on the path can pose as the server. */
#define YODEL_OPEN_INSECURE 0x2U

/* No datagram is larger, and so no message is. */
#define YODEL_DATAGRAM_MAX 8192
/* A token travels in one datagram, so it must also be 48 bytes short of `datagram_bytes`. */
#define YODEL_TOKEN_MAX 1152

struct yodel_options {
	size_t size;
	yodel_handler *handler; /* NULL: events are dropped */
	void *context; /* for the handler */
	const char *name; /* 1 to 64 bytes of printable UTF-8, no spaces; NULL: the server picks */
	size_t queue_bytes; /* for requests that await an outcome: 1 MiB; at least one always fits
			     */
	uint32_t flags; /* YODEL_OPEN_* */
	uint32_t connect_timeout_ms; /* for one attempt: 3,000 */
	uint32_t keep_alive_ms; /* 2,000, and never over a quarter of the server's timeout */
	uint32_t datagram_bytes; /* the most that the path carries, 640 to 8,192: the server's */
	const char *token; /* a JWT, whose `sub` takes the place of `name`; NULL: none */

	/* dtls:// only. The files are PEM, and are read once, by yodel_open(). */
	const char *ca_file; /* who may vouch for the server; NULL: the system's authorities */
	const char *server_name; /* the name or address that it must prove; NULL: the URL's host */
	const char *cert_file; /* the client's certificate, and any intermediates; NULL: none */
	const char *key_file; /* its key, with no passphrase; NULL: it is in `cert_file` */
};

/* Makes a client of `url`, which is udp://HOST:PORT or dtls://HOST:PORT. It does not wait for the
 * server, but it does wait to look up a HOST that is not a numeric address; that is done once, and
 * the addresses are tried in turn.
 *
 * On failure it returns NULL, sets errno, and writes the cause to `error` as snprintf() would, so
 * `error_size` may be 0. EINVAL is a bad URL or option, EPROTONOSUPPORT another scheme, and
 * EHOSTUNREACH an unknown host. */
struct yodel *yodel_open(const char *url, const struct yodel_options *options, char *error,
			 size_t error_size);

/* Tells the server, gives each open request its outcome (YODEL_UNKNOWN if it was sent, else
 * YODEL_REFUSED), and frees the handle. It does not wait: to finish first, go on processing until
 * yodel_queued_bytes() is 0. Harmless on NULL. */
void yodel_close(struct yodel *yodel);

/* The descriptor to watch for input, level- or edge-triggered. It stays the same until
 * yodel_close(). Do not read, write or close it. */
int yodel_fd(const struct yodel *yodel);

/* How long yodel_process() can wait if there is no input; -1 once the handle is closed. Any other
 * call may shorten it, so ask just before you sleep. The first is rounded up, for poll(). */
int yodel_timeout_ms(const struct yodel *yodel);
int64_t yodel_timeout_ns(const struct yodel *yodel);

/* Reads what has come, calls the handler, and sends what is due. It does a bounded amount of work,
 * and may be called at any time. Returns 0, or -ESHUTDOWN from YODEL_CLOSED on. */
int yodel_process(struct yodel *yodel);

/* For a consumer that cannot keep up. While paused, go on calling yodel_process(): the session
 * stays alive, and messages and outcomes wait, mostly at the server. If they outgrow its backlog
 * limit it ends the session, and you get what its history holds, or a gap. Messages that are
 * delivered as YODEL_DELIVERY_LATEST may still come. */
void yodel_pause(struct yodel *yodel);
void yodel_resume(struct yodel *yodel);

/*
 * Rooms. A name is 1 to YODEL_ROOM_MAX bytes; any other gives -EINVAL. Every request gives
 * -ESHUTDOWN once the handle is closed, and may give -ENOMEM.
 */

#define YODEL_ROOM_MAX 256

#define YODEL_JOIN_PATTERN 0x1U /* the room is a glob: live messages only, and no presence */
#define YODEL_JOIN_SKIP_OWN 0x2U /* leave out what you publish; a replay may still have it */
#define YODEL_JOIN_PRESENCE 0x4U /* tell who comes and goes; after a reconnect, use yodel_who() */

enum yodel_after {
	YODEL_AFTER_NOW = 0,
	YODEL_AFTER_POSITION = 1, /* all that followed `position`, or else a gap */
	YODEL_AFTER_LAST_VALUE = 2 /* the room's last value, and all that followed it */
};

enum yodel_delivery {
	YODEL_DELIVERY_AS_ROOM = 0, /* as the server is configured for the room */
	YODEL_DELIVERY_ALL = 1,
	YODEL_DELIVERY_LATEST = 2 /* a newer message replaces an unsent one, with no gap event */
};

struct yodel_join_options {
	size_t size;
	uint64_t flags; /* YODEL_JOIN_* */
	uint32_t delivery; /* enum yodel_delivery */
	uint32_t after; /* enum yodel_after */
	struct yodel_position position;
};

/* Joins a room, now and after every reconnect. YODEL_JOINED or YODEL_JOIN_REFUSED follows.
 * -EEXIST: it is joined already. */
int yodel_join(struct yodel *yodel, const char *room, const struct yodel_join_options *options);

/* No event of that membership comes after this. `flags` is 0 or YODEL_JOIN_PATTERN.
 * -ENOENT: it is not joined. */
int yodel_leave(struct yodel *yodel, const char *room, uint64_t flags);

/* Also keep the message as the room's last value. */
#define YODEL_PUBLISH_LAST_VALUE 0x1U
/* For state that is stale a moment later: it is sent once, may be lost or overtake acknowledged
 * messages, and has no outcome. -ENOTCONN without a session; -EMSGSIZE unless it fits one datagram
 * together with the room's name. */
#define YODEL_PUBLISH_NO_ACK 0x2U

struct yodel_publish_options {
	size_t size;
	uint64_t flags; /* YODEL_PUBLISH_* */
	uint64_t lifetime_ms; /* of a last value: for ever */
};

/* Publishes to a room, which need not be joined. `tag` is yours, and comes back in the outcome:
 * YODEL_PUBLISHED, YODEL_REFUSED or YODEL_UNKNOWN. What has not been sent when a session ends waits
 * for the next. -EAGAIN: the queue is full; try again after yodel_process(). */
int yodel_publish(struct yodel *yodel, const char *room, const void *message, size_t len,
		  uint64_t tag, const struct yodel_publish_options *options);

/* These share the queue, and the rules, of yodel_publish(), with YODEL_DONE for success. */

/* YODEL_MEMBER for each of the first 1,000 members, then YODEL_DONE with how many there are. */
int yodel_who(struct yodel *yodel, const char *room, uint64_t tag);
/* YODEL_LAST_VALUE if the room has one, then YODEL_DONE with 1 or 0. */
int yodel_get_last(struct yodel *yodel, const char *room, uint64_t tag);
/* Forgets the last value. YODEL_DONE with 1 if there was one, else 0. */
int yodel_clear_last(struct yodel *yodel, const char *room, uint64_t tag);

/* Replaces the token for every later connection, even if it is then refused, and asks the server to
 * renew the session with it. YODEL_DONE has the seconds that it has left, or 0 if it never ends.
 * When a token runs out, YODEL_DISCONNECTED is the last chance to call this before YODEL_CLOSED.
 * -EINVAL: it is empty or too long. */
int yodel_set_token(struct yodel *yodel, const char *token, uint64_t tag);

/* How much of `queue_bytes` is in use. 0 means that all was sent, and every outcome has come. */
size_t yodel_queued_bytes(const struct yodel *yodel);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
