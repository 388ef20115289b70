/* Making the page's parts. Users' text goes into them only as textContent. */

export const byId = (id) => document.getElementById(id);

export function fromTemplate(id) {
	return byId(id).content.firstElementChild.cloneNode(true);
}

export function element(tag, className, text = "") {
	return Object.assign(document.createElement(tag), { className, textContent: text });
}

/* Text that has not changed is left alone, so that it stays selected and is not spoken again. */
export function setText(node, text) {
	if (node.textContent !== text)
		node.textContent = text;
}

/* Fills in the .name and .avatar within `parent`. A name always gets the same colour. */
export function showPerson(parent, name, isVouched = false) {
	const characters = [...name];
	const hue = characters.reduce((hash, next) => (hash * 137 + next.codePointAt(0)) % 359, 0) * 137;

	parent.style.setProperty("--hue", hue);
	parent.querySelector(".name").textContent = name;
	parent.querySelector(".avatar").textContent = characters[0]?.toUpperCase() ?? "";
	parent.querySelector(".vouched")?.remove();
	if (isVouched)
		parent.querySelector(".name").before(fromTemplate("vouched-template"));
}
