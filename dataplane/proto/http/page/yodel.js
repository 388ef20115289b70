/* Yodel's client for browsers. docs/browser.md is its manual.
 *
 *	const yodel = connect({ name: "ada" });
 *	yodel.join("lobby", { history: 50 }).on("message", (message) => console.log(message.text));
 *	await yodel.publish("lobby", "hello");
 *
 * It reconnects by itself, and resumes each room with no hole or repeat, or else reports a gap. */

const SUBPROTOCOL = "yodel.v1";
const HELLO_TIMEOUT_MS = 10_000;
/* A connection that ends sooner counts as a failed attempt, so a flapping one backs off too. */
const STABLE_MS = 10_000;
const MAX_ID = 2 ** 31 - 1;
/* A token is renewed when this share of what it had left has passed. */
const RENEW_AFTER = 0.75;
const MIN_RENEW_MS = 250;
const MAX_TIMER_MS = 2 ** 31 - 1;
/* Doing one of these twice does no harm, so it is sent again when its answer is lost. */
const REPEATABLE = new Set(["name", "get", "members"]);
const LOST = ["disconnected", "the connection failed or was lost"];
const CLOSED = ["closed", "the client is closed"];

const CLIENT_DEFAULTS = {
	url: undefined,
	name: undefined,
	token: undefined,
	retryMs: 250,
	maxRetryMs: 10_000,
	maxPending: 1000,
	maxPendingBytes: 8 << 20,
};
const JOIN_DEFAULTS = { after: undefined, history: undefined, delivery: undefined, presence: false };
const PUBLISH_DEFAULTS = { last: undefined, lifetimeMs: undefined };

/** Why a request failed. `outcome` is "refused" if it changed nothing, and else "unknown". */
export class YodelError extends Error {
	name = "YodelError";

	constructor(code, reason, outcome = ["unsure", "not_kept"].includes(code) ? "unknown" : "refused") {
		super(reason);
		this.code = code;
		this.outcome = outcome;
	}
}

/** Returns a client at once. What is asked of it waits until it has connected. */
export function connect(options) {
	return new Client(withDefaults(CLIENT_DEFAULTS, options));
}

function withDefaults(defaults, options = {}) {
	const merged = { ...defaults };

	for (const [key, value] of Object.entries(options)) {
		if (!Object.hasOwn(defaults, key))
			throw new TypeError(`unknown option ${key}; use ${Object.keys(defaults).join(", ")}`);
		merged[key] = value ?? defaults[key];
	}
	return merged;
}

function socketUrl(url) {
	const whole = url ? new URL(url, globalThis.location?.href) : new URL("ws", import.meta.url);

	return whole.href.replace(/^http/, "ws");
}

function bytesOf(data) {
	if (typeof data === "string")
		return new TextEncoder().encode(data);
	if (data instanceof ArrayBuffer)
		return new Uint8Array(data);
	if (ArrayBuffer.isView(data))
		return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
	throw new TypeError("a message is a string, an ArrayBuffer or a view of one");
}

function base64Of(bytes) {
	const ARGUMENTS_AT_ONCE = 8192;
	let binary = "";

	for (let at = 0; at < bytes.length; at += ARGUMENTS_AT_ONCE)
		binary += String.fromCharCode(...bytes.subarray(at, at + ARGUMENTS_AT_ONCE));
	return btoa(binary);
}

class Message {
	#base64;
	#bytes;

	constructor(room, { sender, session, vouched, position, text = null, base64 }) {
		Object.assign(this, { room, sender, session, vouched, position, text });
		this.#base64 = base64;
	}

	get bytes() {
		this.#bytes ??= this.text === null
			? Uint8Array.from(atob(this.#base64), (character) => character.charCodeAt(0))
			: bytesOf(this.text);
		return this.#bytes;
	}
}

/* Built on EventTarget, so that a listener that throws disturbs neither us nor other listeners. */
class Emitter extends EventTarget {
	/** Calls listener(detail), and returns this. `options` are addEventListener's. */
	on(type, listener, options) {
		this.addEventListener(type, (event) => listener(event.detail), options);
		return this;
	}
}

function emit(emitter, type, detail) {
	emitter.dispatchEvent(new CustomEvent(type, { detail }));
}

/* One WebSocket: it pairs answers with requests, and notices silence. */
class Link {
	#socket;
	#handlers;
	#awaited = [];
	#id = 0;
	#timer;
	#patienceMs = HELLO_TIMEOUT_MS;
	#heardAt = performance.now();

	/* Calls handlers.notice(frame) for all but answers, and handlers.ended(error, mayRetry) once. */
	constructor(url, handlers) {
		this.#handlers = handlers;
		this.#socket = new WebSocket(url, SUBPROTOCOL);
		this.#socket.onmessage = (event) => this.#receive(JSON.parse(event.data));
		this.#socket.onclose = () => this.end(...LOST);
		this.#watch();
	}

	/* Calls request.ok(frame), request.refused(error) or request.lost(), if it has them. */
	send(request) {
		this.#id = this.#id % MAX_ID + 1;
		this.#awaited.push(request);
		this.#socket.send(JSON.stringify({ ...request.frame, id: this.#id }));
	}

	/* Does not wait for the closing handshake, which takes minutes on a dead link. */
	end(code, reason, mayRetry = true) {
		clearTimeout(this.#timer);
		this.#socket.onmessage = this.#socket.onclose = null;
		this.#socket.close();
		this.#awaited.splice(0).reverse().forEach((request) => request.lost?.());
		this.#handlers.ended(new YodelError(code, reason), mayRetry);
	}

	#watch() {
		const leftMs = this.#heardAt + this.#patienceMs - performance.now();

		clearTimeout(this.#timer);
		if (leftMs > 0)
			this.#timer = setTimeout(() => this.#watch(), Math.min(leftMs, HELLO_TIMEOUT_MS));
		else
			this.end("timeout", "the server fell silent");
	}

	/* Answers come in order, so even one to a request too broken to yield its id is paired. */
	#receive(frame) {
		this.#heardAt = performance.now();
		if (frame.type === "hello") {
			this.#patienceMs = 2 * frame.heartbeat_ms || Infinity;
			this.#watch();
		}
		if (frame.type === "ok")
			this.#awaited.shift().ok?.(frame);
		else if (frame.type === "error")
			this.#awaited.shift().refused?.(new YodelError(frame.code, frame.reason));
		else if (frame.type === "close")
			this.end(frame.code, frame.reason, frame.retry);
		else
			this.#handlers.notice(frame);
	}
}

/* Proves who is on one link, and renews that before it runs out if `token` is a function. */
class Credential {
	#link;
	#token;
	#handlers;
	#timer;
	#expiresAt = Infinity;

	/* Calls handlers.accepted(answer) or handlers.failed(error, mayRetry) for each token. */
	constructor(link, token, handlers) {
		this.#link = link;
		this.#token = token;
		this.#handlers = handlers;
		this.#present();
	}

	/* No handler is called after this. */
	drop() {
		clearTimeout(this.#timer);
		this.#link = null;
	}

	get #isRenewable() {
		return typeof this.#token === "function";
	}

	async #present() {
		try {
			const token = await (this.#isRenewable ? this.#token() : this.#token);

			if (typeof token !== "string")
				throw new TypeError("a token is a string");
			this.#link?.send({
				frame: { type: "auth", token },
				ok: (answer) => this.#accept(answer),
				refused: (error) => this.#fail(error),
			});
		} catch (error) {
			this.#fail(new YodelError("no_token", `no token could be had: ${error?.message}`));
		}
	}

	#accept(answer) {
		this.#expiresAt = performance.now() + (answer.expires_in_ms ?? Infinity);
		this.#plan();
		this.#handlers.accepted(answer);
	}

	#fail(error) {
		if (!this.#link)
			return;
		this.#plan();
		this.#handlers.failed(error, this.#isRenewable && error.code !== "banned");
	}

	#plan() {
		const waitMs = Math.max((this.#expiresAt - performance.now()) * RENEW_AFTER, MIN_RENEW_MS);

		if (this.#isRenewable && waitMs < Infinity)
			this.#timer = setTimeout(() => this.#present(), Math.min(waitMs, MAX_TIMER_MS));
	}
}

/** A room, as join() gives it. Emits message, gap, ready, presence, members and error. */
class Room extends Emitter {
	#membership;

	constructor(name, membership) {
		super();
		this.name = name;
		this.#membership = membership;
	}

	/** What to join after, to carry on from here; null until that is known. */
	get position() {
		return this.#membership.position;
	}

	/** No event follows this call. */
	leave() {
		this.#membership.leave();
	}
}

/* What lies behind a Room: it joins on each new link, from where the last one left off. */
class Membership {
	#options;
	#forget;
	#link = null;
	#isAdmitted = false; /* until then, what comes for this room is from an earlier join */
	#afterGap = null;
	#members = null; /* by session */
	#isComplete = true;

	constructor(name, options, forget) {
		this.room = new Room(name, this);
		this.position = options.after === "last" ? null : options.after ?? null;
		this.#options = options;
		this.#forget = forget;
	}

	join(link) {
		const { after, history, delivery, presence } = this.#options;
		const start = this.position ? { after: this.position } : { after, history };
		let admittedAt;

		this.#link = link;
		this.#isAdmitted = false;
		this.#afterGap = this.#members = null;
		this.#ask({ type: "join", room: this.room.name, ...start, delivery, presence }, (answer) => {
			this.#isAdmitted = true;
			admittedAt = answer.position;
			/* With `after`, this may lie beyond a gap whose notice has yet to arrive. */
			if (!start.after)
				this.position = admittedAt;
		});
		if (presence)
			this.#ask({ type: "members", room: this.room.name }, (answer) => this.#list(answer));
		/* This is answered behind the replay, and so marks its end. */
		this.#ask({ type: "ping" }, () => {
			this.position ??= admittedAt;
			emit(this.room, "ready");
		});
	}

	leave() {
		if (!this.#forget)
			return;
		this.#forget(this.#link);
		this.#forget = this.#link = null;
	}

	receive(frame) {
		if (!this.#isAdmitted)
			return;
		if (frame.type === "message") {
			this.position = this.#afterGap ?? frame.position;
			this.#afterGap = null;
			emit(this.room, "message", new Message(this.room.name, frame));
		} else if (frame.type === "gap") {
			/* A last value still follows, and is older than the gap's end. */
			if (this.position === null)
				this.#afterGap = frame.position;
			else
				this.position = frame.position;
			emit(this.room, "gap", { position: frame.position });
		} else if (frame.type === "presence") {
			this.#notePresence(frame);
		} else if (frame.type === "evicted") {
			this.#fail(new YodelError("forbidden", "the new token does not grant this room"));
		}
	}

	/* The server tells a session nothing about itself. */
	rename(session, name) {
		if (!this.#members?.has(session))
			return;
		this.#members.set(session, { ...this.#members.get(session), name });
		this.#tellMembers();
	}

	#ask(frame, ok) {
		this.#link.send({
			frame,
			ok: (answer) => this.#link && ok(answer),
			refused: (error) => this.#link && this.#fail(error),
		});
	}

	/* An outage must not cost a room that can be resumed. The next link may find a better node. */
	#fail(error) {
		if (error.code === "unavailable" && this.position)
			return this.#link.end(error.code, error.message);
		this.leave();
		emit(this.room, "error", error);
	}

	#list({ members, count }) {
		this.#members = new Map(members.map((member) => [member.session, member]));
		this.#isComplete = members.length === count;
		this.#tellMembers();
	}

	#notePresence({ event, name, session, vouched }) {
		if (event === "joined")
			this.#members?.set(session, { name, session, vouched });
		else if (event === "left")
			this.#members?.delete(session);
		emit(this.room, "presence", { event, name, session, vouched });
		this.#tellMembers();
	}

	#tellMembers() {
		if (this.#link && this.#members)
			emit(this.room, "members", {
				members: [...this.#members.values()],
				complete: this.#isComplete,
			});
	}
}

/** A connection that mends itself, as connect() gives it. Emits state and error. */
class Client extends Emitter {
	#options;
	#url;
	#state = "connecting";
	#link = null;
	#hello = null; /* of the present link, once any token is accepted */
	#credential = null;
	#chosenName;
	#memberships = new Map();
	#unsent = [];
	#pending = { count: 0, bytes: 0 }; /* unsent and unanswered */
	#failures = 0;
	#openedAt = Infinity;
	#retryTimer;
	#lifetime = new AbortController();

	constructor(options) {
		super();
		const { signal } = this.#lifetime;

		this.#options = options;
		this.#url = socketUrl(options.url);
		this.#chosenName = options.name;
		this.#dial();
		globalThis.addEventListener?.("online", () => this.#link || this.#dial(), { signal });
		/* A page that is kept for the Back button would stay in its rooms, frozen. */
		globalThis.addEventListener?.("pagehide", () => this.#link?.end(...LOST), { signal });
	}

	/** "connecting", "open", "reconnecting" or "closed". */
	get state() {
		return this.#state;
	}

	/** What marks this connection's messages and memberships; null unless it is open. */
	get session() {
		return this.#hello?.session ?? null;
	}

	/** The name that a token proved; null without one, and unless it is open. */
	get user() {
		return this.#hello?.vouched ? this.#hello.name : null;
	}

	/** Whether it is open, but the server keeps its rooms for those who have a token. */
	get needsToken() {
		return this.#hello?.needs_token ?? false;
	}

	/** Returns a Room at once, so that its listeners miss nothing. */
	join(name, options) {
		if (this.#state === "closed")
			throw new YodelError(...CLOSED);
		if (this.#memberships.has(name))
			throw new YodelError("already_member", "this client has already joined that room");
		const membership = new Membership(name, withDefaults(JOIN_DEFAULTS, options), (link) => {
			this.#memberships.delete(name);
			if (link && link === this.#link)
				link.send({ frame: { type: "leave", room: name } });
		});

		this.#memberships.set(name, membership);
		if (this.#hello)
			membership.join(this.#link);
		return membership.room;
	}

	/** Resolves to { position } once the message is stored. It is never sent twice. */
	async publish(room, data, options) {
		const { last, lifetimeMs } = withDefaults(PUBLISH_DEFAULTS, options);
		const bytes = bytesOf(data);
		const body = typeof data === "string" ? { text: data } : { base64: base64Of(bytes) };
		const frame = { type: "publish", room, ...body, last, lifetime_ms: lifetimeMs };

		return { position: (await this.#request(frame, bytes.length)).position };
	}

	/** Resolves to the room's last value, as a message, or to null. */
	async last(room) {
		const { value } = await this.#request({ type: "get", room });

		return value && new Message(room, value);
	}

	/** Forgets the room's last value. Resolves to whether it had one. */
	async clearLast(room) {
		return (await this.#request({ type: "clear", room })).cleared;
	}

	/** Resolves to { count, members }: how many there are, and the earliest of them. */
	async members(room) {
		const { count, members } = await this.#request({ type: "members", room });

		return { count, members };
	}

	/** Resolves once the server has taken the name, which then outlives reconnections. */
	async setName(name) {
		const given = (await this.#request({ type: "name", name })).name;

		this.#chosenName = name;
		this.#memberships.forEach((membership) => membership.rename(this.session, given));
	}

	/** Ends the client for good. Await first the publishes that matter. */
	close() {
		if (this.#link)
			this.#link.end(...CLOSED, false);
		else if (this.#state !== "closed")
			this.#ended(new YodelError(...CLOSED), false);
	}

	async #request(frame, bytes = 0) {
		const { maxPending, maxPendingBytes } = this.#options, pending = this.#pending;

		if (this.#state === "closed")
			throw new YodelError(...CLOSED);
		if (pending.count >= maxPending || pending.bytes + bytes > maxPendingBytes)
			throw new YodelError("queue_full", "too much is waiting for the server");
		pending.count++;
		pending.bytes += bytes;
		try {
			return await new Promise((ok, refused) => this.#submit({ frame, bytes, ok, refused }));
		} finally {
			pending.count--;
			pending.bytes -= bytes;
		}
	}

	#submit(request) {
		const limit = this.#hello?.message_bytes;

		if (!this.#hello)
			this.#unsent.push(request);
		else if (request.bytes > limit) /* the server might close the connection over it */
			request.refused(new YodelError("too_large", `a message holds at most ${limit} bytes`));
		else
			this.#link.send({ ...request, lost: () => this.#lost(request) });
	}

	#lost(request) {
		if (REPEATABLE.has(request.frame.type))
			this.#unsent.unshift(request);
		else
			request.refused(new YodelError("disconnected", "no answer came", "unknown"));
	}

	#dial() {
		clearTimeout(this.#retryTimer);
		this.#link = new Link(this.#url, {
			notice: (frame) => frame.type === "hello"
				? this.#greeted(frame)
				: this.#memberships.get(frame.room)?.receive(frame),
			ended: (error, mayRetry) => this.#ended(error, mayRetry),
		});
	}

	/* Nothing goes before the token is accepted, or it might go as a guest's. */
	#greeted(hello) {
		if (this.#options.token === undefined) {
			this.#opened(hello);
			return;
		}
		this.#credential = new Credential(this.#link, this.#options.token, {
			accepted: ({ name }) =>
				this.#hello || this.#opened({ ...hello, name, vouched: true, needs_token: false }),
			failed: (error, mayRetry) => this.#hello
				? emit(this, "error", error)
				: this.#link.end(error.code, error.message, mayRetry),
		});
	}

	#opened(hello) {
		this.#hello = hello;
		this.#openedAt = performance.now();
		if (this.#chosenName !== undefined && !hello.vouched)
			this.#link.send({
				frame: { type: "name", name: this.#chosenName },
				refused: (error) => emit(this, "error", error),
			});
		this.#memberships.forEach((membership) => membership.join(this.#link));
		this.#unsent.splice(0).forEach((request) => this.#submit(request));
		this.#enter("open");
	}

	#ended(error, mayRetry) {
		this.#credential?.drop();
		this.#link = this.#hello = this.#credential = null;
		if (mayRetry) {
			const retryMs = this.#nextRetryMs();

			this.#retryTimer = setTimeout(() => this.#dial(), retryMs);
			this.#enter("reconnecting", error, retryMs);
			return;
		}
		clearTimeout(this.#retryTimer);
		this.#lifetime.abort();
		this.#memberships.forEach((membership) => membership.leave());
		for (const request of this.#unsent.splice(0))
			request.refused(new YodelError("closed", error.message));
		this.#enter("closed", error);
	}

	/* The jitter keeps a restarted server's clients from all returning at once. */
	#nextRetryMs() {
		const { retryMs, maxRetryMs } = this.#options;

		if (performance.now() - this.#openedAt >= STABLE_MS)
			this.#failures = 0;
		this.#openedAt = Infinity;
		return Math.min(retryMs * 2 ** this.#failures++, maxRetryMs) * (1 - Math.random() / 2);
	}

	#enter(state, error = null, retryMs = null) {
		this.#state = state;
		emit(this, "state", { state, error, retryMs });
	}
}
