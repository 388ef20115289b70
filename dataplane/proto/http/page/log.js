/* One room's messages and notices, and below them what the user sent and has not seen stored. */

import { element, fromTemplate, showPerson } from "./dom.js";

const MAX_ENTRIES = 500;
const MAX_CHARACTERS = 4000;
const MAX_BYTES_SHOWN = 16;
const NEAR_END_PX = 48;
const clock = new Intl.DateTimeFormat([], { timeStyle: "short" });

function describe({ text, bytes }) {
	const first = [...bytes.subarray(0, MAX_BYTES_SHOWN)];
	const hex = first.map((byte) => byte.toString(16).padStart(2, "0")).join(" ");

	if (text === "")
		return "An empty message";
	return `Binary, ${bytes.length} B: ${hex}${bytes.length > first.length ? " …" : ""}`;
}

function bubble({ sender, vouched }, text, isOwn) {
	const entry = fromTemplate("message-template");

	showPerson(entry, sender, vouched);
	entry.classList.toggle("own", isOwn);
	entry.querySelector(".text").textContent = text.slice(0, MAX_CHARACTERS);
	if (text.length > MAX_CHARACTERS)
		entry.querySelector(".outcome").append(action("Show all", (event) => {
			entry.querySelector(".text").textContent = text;
			event.target.remove();
		}));
	return entry;
}

function action(label, onclick) {
	return Object.assign(element("button", "", label), { onclick });
}

export class Log {
	element = Object.assign(element("section", "log"), { hidden: true, tabIndex: 0 });
	#lastByline = null;
	#isAtEnd = true;
	#isScrollDue = false;
	#scrollTop = 0;

	constructor(room) {
		const log = this.element;

		log.setAttribute("role", "log");
		log.setAttribute("aria-label", `Messages in ${room}`);
		log.setAttribute("aria-live", "off");
		log.onscroll = () => this.#noteScroll();
		new ResizeObserver(() => this.#follow()).observe(log);
	}

	/* Call this after the history, which a screen reader should not read out. */
	startSpeaking() {
		this.element.setAttribute("aria-live", "polite");
	}

	/* Messages carry no time, so only a live one can be shown with any. */
	addMessage(message, { isOwn, isLive }) {
		const entry = bubble(message, message.text || describe(message), isOwn);
		const time = isLive ? clock.format() : "";
		const byline = `${message.session} ${message.sender} ${message.vouched} ${time}`;

		entry.querySelector("time").textContent = time;
		entry.classList.toggle("described", !message.text);
		entry.classList.toggle("follows", byline === this.#lastByline);
		this.#add(entry);
		this.#lastByline = byline;
	}

	addWarning(text) {
		this.#add(element("p", "notice warning", text));
		this.#lastByline = null;
	}

	/* Shows `text` as unconfirmed until publish() has stored it. The room then delivers it. */
	async send(sender, text, publish) {
		const entry = bubble({ sender }, text, true);
		const outcome = entry.querySelector(".outcome");

		entry.classList.add("follows");
		entry.dataset.outcome = "pending";
		outcome.textContent = "Sending…";
		this.element.append(entry);
		this.#isAtEnd = true;
		this.#follow();
		try {
			await publish();
			entry.remove();
		} catch (error) {
			this.#showFailure(entry, error, () => this.send(sender, text, publish));
		}
	}

	#showFailure(entry, error, sendAgain) {
		const dismiss = () => {
			entry.remove();
			this.element.focus();
		};

		entry.dataset.outcome = error.outcome;
		entry.querySelector(".outcome").replaceChildren(
			error.outcome === "unknown"
				? "The connection broke: this may or may not have arrived."
				: `Not sent: ${error.message}.`,
			action("Send again", () => {
				dismiss();
				sendAgain();
			}),
			action("Dismiss", dismiss));
		this.#follow();
	}

	#add(entry) {
		const log = this.element;

		log.insertBefore(entry, log.querySelector("[data-outcome]"));
		if (log.childElementCount > MAX_ENTRIES && !log.firstChild.dataset.outcome) {
			log.firstChild.remove();
			log.firstChild.classList.remove("follows");
		}
		this.#follow();
	}

	/* Only scrolling up leaves the end. A new layout can move it away too, and is followed. */
	#noteScroll() {
		const { scrollHeight, scrollTop, clientHeight } = this.element;

		if (scrollHeight - scrollTop - clientHeight < NEAR_END_PX)
			this.#isAtEnd = true;
		else if (scrollTop < this.#scrollTop && !this.#isScrollDue)
			this.#isAtEnd = false;
		this.#scrollTop = scrollTop;
	}

	/* Once a frame, since measuring after each message of a burst would lay them all out again. */
	#follow() {
		if (!this.#isAtEnd || this.#isScrollDue)
			return;
		this.#isScrollDue = true;
		requestAnimationFrame(() => {
			this.element.scrollTop = this.element.scrollHeight;
			this.#isScrollDue = false;
		});
	}
}
