/* What the page keeps between visits. Each path prefix is a server of its own. */

export const KEY = `yodel ${new URL(".", location.href).pathname}`;

export const memory = {
	name: "",
	rooms: [{ name: "lobby" }], /* each with `read`, the position last seen in it */
	inView: "lobby",
	selves: [], /* the senders that this browser has been, as "SESSION NAME" */
	...attempt(() => JSON.parse(localStorage.getItem(KEY))),
};

export function remember(changes) {
	Object.assign(memory, changes);
	attempt(() => localStorage.setItem(KEY, JSON.stringify(memory)));
}

/* A user may forbid storage. The page then works, and forgets. */
export function attempt(useStorage) {
	try {
		return useStorage();
	} catch {
		return null;
	}
}
