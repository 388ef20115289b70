/* The headline figures, each above its recent course. */

import { byId, fromTemplate, setText } from "./dom.js";
import { count, rate, size } from "./format.js";
import { SPAN_S, pathThrough } from "./timeline.js";

const perSecond = (amount) => [rate(amount), "/s"];
const bytesPerSecond = (bytes) => [size(bytes)[0], `${size(bytes)[1]}/s`];

/* An id is also the figure's name in a reading. */
const TILES = [
	{ id: "published", title: "Published", format: perSecond },
	{ id: "delivered", title: "Delivered", format: perSecond },
	{ id: "datagrams", title: "Datagrams in", format: perSecond },
	{ id: "sent", title: "Streams out", format: bytesPerSecond },
	{ id: "connections", title: "Connections", format: (amount) => [count(amount), ""] },
	{ id: "dropped", title: "Drops", format: perSecond },
];

function addTile({ id, title }) {
	const tile = Object.assign(fromTemplate("tile-template"), { id });

	tile.querySelector("h2").textContent = title;
	return byId("tiles").appendChild(tile);
}

function showCourse(chart, timeline, id) {
	const peak = Math.max(1, ...timeline.readings.map((reading) => reading[id]));
	const runs = timeline.runs((reading) => -reading[id] / peak);
	const grounded = runs.map((points) => [[points[0][0], 0], ...points, [points.at(-1)[0], 0]]);

	chart.setAttribute("viewBox", [-SPAN_S, -1, SPAN_S, 1]);
	chart.querySelector(".edge").setAttribute("d", pathThrough(runs));
	chart.querySelector(".area").setAttribute("d", pathThrough(grounded));
}

export function showTiles(timeline) {
	const { latest } = timeline;

	for (const { id, title, format } of TILES) {
		const tile = byId(id) ?? addTile({ id, title });
		const [amount, unit] = latest ? format(latest[id]) : ["–", ""];

		setText(tile.querySelector("b"), amount);
		setText(tile.querySelector("small"), unit);
		showCourse(tile.querySelector("svg"), timeline, id);
	}
}
