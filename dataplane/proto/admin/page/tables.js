/* The tables of workers, rooms and drops. A room's name goes in only as text. */

import { byId, fromTemplate, setText } from "./dom.js";
import { count, percent, rate } from "./format.js";

function showRows(id, rows = []) {
	const body = byId(id).tBodies[0];

	while (body.rows.length > rows.length)
		body.deleteRow(-1);
	rows.forEach(({ name, share, figures }, index) => {
		const row = body.rows[index] ?? body.appendChild(fromTemplate("row-template"));

		row.title = name;
		row.style.setProperty("--share", percent(share));
		setText(row.querySelector("bdi"), name);
		figures.forEach((figure, column) => setText(row.cells[column + 1] ?? row.insertCell(), figure));
	});
}

/* The first of `items` has the highest rate. */
function showRanking(id, items, otherFigure) {
	showRows(id, items?.map((item) => ({
		name: item.name,
		share: item.rate && item.rate / items[0].rate,
		figures: [count(item[otherFigure]), rate(item.rate)],
	})));
}

/* With no reading, nothing is known, and the tables say nothing. */
export function showTables(reading) {
	showRows("workers", reading?.workers.map((worker, index) => ({
		name: worker.stuck ? `${index}, stuck` : `${index}`,
		share: worker.busy,
		figures: [percent(worker.spinning), percent(worker.busy)],
	})));
	showRanking("rooms", reading?.rooms, "members");
	showRanking("drops", reading?.drops, "total");
	for (const note of document.querySelectorAll(".empty"))
		note.hidden = !reading;
}
