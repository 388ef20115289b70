/* A room that the user is in: its membership, its log and its entry in the list of rooms. */

import { byId, element, fromTemplate } from "./dom.js";
import { Log } from "./log.js";
import { memory } from "./memory.js";

const HISTORY = 100;

export const linkTo = (name) => `#${encodeURIComponent(name)}`;

export class ChatRoom {
	unread = 0;
	people = null; /* the last `members` event */
	draft = "";
	#entry = fromTemplate("room-template");
	#room;
	#isLive = false;

	/* Calls changed(this) when `unread` or `people` has. */
	constructor(client, { name, read }, changed) {
		Object.assign(this, { name, read, changed, log: new Log(name) });
		this.#entry.querySelector("a").href = linkTo(name);
		this.#entry.querySelector(".name").textContent = name;
		byId("rooms").append(this.#entry);
		byId("logs").append(this.log.element);
		this.#room = client.join(name, { history: HISTORY, presence: true })
			.on("message", (message) => this.#receive(message))
			.on("gap", () => this.log.addWarning("Messages may be missing here: " +
				"the server cannot replay the time that you were away."))
			.on("error", (error) => this.log.addWarning(`Could not join: ${error.message}.`))
			.on("members", (people) => {
				this.people = people;
				changed(this);
			})
			.on("ready", () => {
				this.#isLive = true;
				this.log.startSpeaking();
			});
	}

	setInView(isInView) {
		this.log.element.hidden = !isInView;
		this.#entry.querySelector("a").ariaCurrent = isInView ? "page" : null;
		this.markRead();
	}

	/* Does nothing unless the user can see the room. */
	markRead() {
		if (this.log.element.hidden || document.hidden)
			return;
		this.read = this.#room.position ?? this.read;
		this.#setUnread(0);
	}

	disconnected() {
		this.#isLive = false;
		this.people = null;
	}

	leave() {
		this.#room.leave();
		this.#entry.remove();
		this.log.element.remove();
	}

	#receive(message) {
		/* A server that takes tokens puts ~ before the name that a guest picked. */
		const isOwn = [message.sender, message.sender.replace(/^~/, "")]
			.some((name) => memory.selves.includes(`${message.session} ${name}`));

		this.log.addMessage(message, { isOwn, isLive: this.#isLive });
		if (this.log.element.hidden || document.hidden)
			this.#setUnread(message.position === this.read ? 0 : this.unread + !isOwn);
		else
			this.markRead();
	}

	#setUnread(count) {
		if (count === this.unread)
			return;
		this.unread = count;
		this.#entry.querySelector(".unread").replaceChildren(
			...count ? [count > 99 ? "99+" : count, element("span", "spoken", " unread")] : []);
		this.changed(this);
	}
}
