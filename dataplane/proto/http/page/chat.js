/* The chat page: it ties the controls to the rooms and to the connection. */

import { byId, fromTemplate, showPerson } from "./dom.js";
import { memory, remember } from "./memory.js";
import { ChatRoom, linkTo } from "./room.js";
import { askToken, forgetToken, isTokenInAddress, token } from "./token.js";
import { connect } from "./yodel.js";

const MAX_SELVES = 20;
const MAX_PEOPLE_SHOWN = 200;
const FLASH_MS = 4000;
const STATES = { open: "Connected", reconnecting: "Reconnecting", closed: "Disconnected" };
const TOKEN_FAULTS = new Set(["bad_token", "expired", "banned"]);

const client = connect({ name: memory.name || undefined, token: token || undefined });
const rooms = new Map();
let inView = null;
let hasStarted = false;
let isDrawDue = false;

function drawPeople(people) {
	const members = people?.members ?? [];

	byId("head-count").textContent = people ? members.length + (people.complete ? "" : "+") : "";
	byId("members").replaceChildren(...members.slice(0, MAX_PEOPLE_SHOWN).map((member) => {
		const entry = fromTemplate("member-template");

		showPerson(entry, member.name, member.vouched);
		entry.querySelector("small").textContent = member.session === client.session ? "you" : "";
		return entry;
	}));
}

/* The title is set at once, since a hidden tab gets no frames. */
function draw() {
	const unread = [...rooms.values()].reduce((sum, room) => sum + room.unread, 0);

	document.title = `${unread ? `(${unread}) ` : ""}${inView ? `${inView.name} · ` : ""}Yodel`;
	document.body.classList.toggle("has-unread", unread > 0);
	if (isDrawDue)
		return;
	isDrawDue = true;
	requestAnimationFrame(() => {
		isDrawDue = false;
		drawPeople(inView?.people);
	});
}

function rememberRooms() {
	if (hasStarted)
		remember({
			rooms: [...rooms.values()].map(({ name, read }) => ({ name, read })),
			inView: inView?.name ?? "",
		});
}

const ownName = () => client.user ?? memory.name;

/* So that the user's messages still look like theirs in the history, on a later visit. */
function rememberSelf() {
	remember({ selves: [...memory.selves, `${client.session} ${ownName()}`].slice(-MAX_SELVES) });
}

function join(saved) {
	if (!rooms.has(saved.name))
		rooms.set(saved.name, new ChatRoom(client, saved, draw));
	return rooms.get(saved.name);
}

/* Joins the room if need be. With no name, it shows none. */
function show(name) {
	if (inView)
		inView.draft = byId("text").value;
	inView = name ? join({ name }) : null;
	rooms.forEach((room) => room.setInView(room === inView));
	document.body.classList.toggle("has-room", inView !== null);
	byId("title").textContent = name || "Yodel";
	byId("text").value = inView?.draft ?? "";
	byId("text").placeholder = `Message ${name}`;
	byId("sidebar").togglePopover(false);
	history.replaceState(null, "", name ? linkTo(name) : "#");
	rememberRooms();
	draw();
}

function linkedRoom() {
	const escaped = location.hash.slice(1);

	try {
		return decodeURIComponent(escaped);
	} catch {
		return escaped;
	}
}

function start() {
	hasStarted = true;
	memory.rooms.forEach(join);
	show(linkedRoom() || memory.inView);
}

function askName() {
	byId("name").value = memory.name;
	byId("name-error").textContent = "";
	byId("name-dialog").showModal();
}

async function takeName(name) {
	byId("name-error").textContent = client.state === "open" ? "" : "Waiting for the server…";
	try {
		await client.setName(name);
	} catch (error) {
		byId("name-error").textContent = `Refused: ${error.message}.`;
		return;
	}
	remember({ name });
	rememberSelf();
	showPerson(byId("me"), name);
	byId("name-dialog").close();
	if (!hasStarted) {
		start();
		byId("text").focus();
	}
}

function showState({ state, error }) {
	const advice = state === "closed" ? "Reload to try again." : "What you send will wait.";

	if (byId("state").dataset.state !== state) {
		byId("state").dataset.state = state;
		byId("state").textContent = STATES[state];
		byId("trouble").textContent = error ? `Offline: ${error.message}. ${advice}` : "";
	}
	if (state === "open")
		rememberSelf();
	else
		rooms.forEach((room) => room.disconnected());
	draw();
}

function showStanding({ state, error }) {
	if (client.user) {
		showPerson(byId("me"), client.user, true);
		byId("me").disabled = true;
		byId("me").querySelector("small").textContent = "Named by your token";
	} else if (client.needsToken) {
		byId("name-dialog").close();
		askToken();
	} else if (state === "closed" && TOKEN_FAULTS.has(error.code)) {
		forgetToken();
		askToken(`Refused: ${error.message}.`);
	}
}

function flash(text) {
	byId("flash").textContent = text;
	setTimeout(() => byId("flash").replaceChildren(), FLASH_MS);
}

function onSubmit(id, handle) {
	byId(id).onsubmit = (event) => {
		event.preventDefault();
		handle();
	};
}

onSubmit("name-form", () => takeName(byId("name").value.trim()));

onSubmit("join-form", () => {
	const name = byId("join-room").value.trim().toWellFormed();

	byId("join-room").value = "";
	if (name) {
		show(name);
		byId("text").focus();
	}
});

onSubmit("composer", () => {
	const { name, log } = inView;
	const text = byId("text").value;

	byId("text").focus();
	if (text.trim()) {
		byId("text").value = "";
		log.send(ownName(), text, () => client.publish(name, text));
	}
});

byId("text").onkeydown = (event) => {
	if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
		event.preventDefault();
		byId("composer").requestSubmit();
	}
};

byId("leave").onclick = () => {
	inView.leave();
	rooms.delete(inView.name);
	show(rooms.keys().next().value);
};

/* A page on plain HTTP has no clipboard, unless it is on localhost. */
byId("copy-link").onclick = async () => {
	try {
		await navigator.clipboard.writeText(location.href);
		flash("Link copied");
	} catch {
		flash("Copy the link from the address bar");
	}
};

byId("me").onclick = askName;
byId("name-dialog").onclose = () => hasStarted || client.needsToken || askName();
byId("rooms").addEventListener("click", () => byId("sidebar").togglePopover(false));
onhashchange = () => {
	if (isTokenInAddress())
		location.reload();
	else if (hasStarted && linkedRoom())
		show(linkedRoom());
};
onbeforeunload = (event) => {
	if (document.querySelector("[data-outcome=pending]"))
		event.preventDefault();
};
onpagehide = rememberRooms;
document.onvisibilitychange = () => {
	inView?.markRead();
	rememberRooms();
};

client.on("state", showState).on("state", showStanding);
client.on("error", () => client.needsToken || askName());
if (token) {
	start();
} else if (memory.name) {
	showPerson(byId("me"), memory.name);
	start();
} else {
	askName();
}
