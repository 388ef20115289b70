/* The page's token. It lasts as long as the tab, and never stays in the address bar. */

import { byId } from "./dom.js";
import { KEY, attempt } from "./memory.js";

/* A link to a room escapes & and =, so this is never part of a room's name. */
const IN_FRAGMENT = /(?:^#|&)token=([^&]*)/;

function takeFromAddress() {
	const found = location.hash.match(IN_FRAGMENT);

	if (!found)
		return null;
	history.replaceState(null, "", location.hash.replace(IN_FRAGMENT, "") || "#");
	attempt(() => sessionStorage.setItem(KEY, found[1]));
	return found[1];
}

export const token = takeFromAddress() ?? attempt(() => sessionStorage.getItem(KEY));

export const isTokenInAddress = () => IN_FRAGMENT.test(location.hash);

/* The next visit is then a guest's. */
export function forgetToken() {
	attempt(() => sessionStorage.removeItem(KEY));
}

export function askToken(trouble = "") {
	byId("token-error").textContent = trouble;
	byId("token-dialog").showModal();
}

/* By way of the fragment, which works even where storage is forbidden. */
byId("token-form").onsubmit = (event) => {
	const given = encodeURIComponent(byId("token").value.trim());

	event.preventDefault();
	history.replaceState(null, "", `${location.hash || "#"}&token=${given}`);
	location.reload();
};
