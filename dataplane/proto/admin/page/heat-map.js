/* The latency heat map. Its y is minus the logarithm of microseconds. A column is made once, and
 * then only moved. */

import { byId, element, setText } from "./dom.js";
import { count, microseconds } from "./format.js";
import { SPAN_S, pathThrough } from "./timeline.js";

/* Shades are logarithmic too, so that the tail shows: a thousandth of the traffic is the palest.
 * They are then squared, so that the bulk has contrast as well. */
const SHADE_DECADES = 3;
/* The first bucket has no lower end on this scale, and the last no upper one. */
const FLOOR_US = 0.7;
const OPEN_RATIO = 1.4;
const DECADES_MIN = 2;
const MARGIN_DECADES = 0.1;
const TICKS_US = [1, 10, 100, 1e3, 1e4, 1e5, 1e6];
const TIME_LABELS = [1, 0.75, 0.5, 0.25, 0].map((part) => part ? `−${part * SPAN_S} s` : "now");

const columns = new WeakMap();

const yOf = (us) => us === null ? null : -Math.log10(Math.max(us, FLOOR_US));
const topOf = (cell) => yOf(cell.high ?? cell.low * OPEN_RATIO);

function shape(tag, attributes = {}) {
	const made = document.createElementNS("http://www.w3.org/2000/svg", tag);

	for (const [name, value] of Object.entries(attributes))
		made.setAttribute(name, value);
	return made;
}

function drawCell(cell, width, total) {
	const heat = Math.max(0, 1 + Math.log10(cell.count / total) / SHADE_DECADES);
	const rectangle = shape("rect", { width, y: topOf(cell), height: yOf(cell.low) - topOf(cell) });
	const range = cell.high ? `${count(cell.low)} to ${count(cell.high)}` : `over ${count(cell.low)}`;

	rectangle.style.setProperty("--heat", `${heat ** 2 * 100}%`);
	rectangle.appendChild(shape("title")).textContent = `${count(cell.count)} took ${range} µs`;
	return rectangle;
}

function placeColumn(latency, start, end) {
	if (!columns.has(latency)) {
		columns.set(latency, shape("g"));
		columns.get(latency).append(...latency.cells.map((cell) => drawCell(cell, end - start, latency.count)));
	}
	columns.get(latency).setAttribute("transform", `translate(${start})`);
	return columns.get(latency);
}

/* Those that stay are left in the document, so that a tooltip stays open. */
function showColumns({ readings, now }, kind) {
	const wanted = new Set(readings.map(
		({ latency, start, end }) => placeColumn(latency[kind], start - now, end - now)));

	for (const column of [...byId("columns").children]) {
		if (!wanted.delete(column))
			column.remove();
	}
	byId("columns").append(...wanted);
}

function showAxes(timeline, cells) {
	const lowest = cells.length ? Math.max(...cells.map((cell) => yOf(cell.low))) : 0;
	const top = Math.min(lowest - DECADES_MIN, ...cells.map(topOf)) - MARGIN_DECADES;
	const height = lowest + MARGIN_DECADES - top;
	const ticks = TICKS_US.filter((us) => yOf(us) >= top && yOf(us) <= top + height);
	const down = (time) => `M${time - timeline.now},${top}v${height}`;

	byId("plot").setAttribute("viewBox", [-SPAN_S, top, SPAN_S, height]);
	byId("grid").setAttribute("d", ticks.map((us) => `M0,${yOf(us)}h${-SPAN_S}`).join(""));
	byId("restarts").setAttribute("d", timeline.restarts.map(down).join(""));
	byId("time-axis").replaceChildren(...TIME_LABELS.map((text) => element("span", "", text)));
	byId("latency-axis").replaceChildren(...ticks.map((us) => {
		const label = element("span", "", microseconds(us));

		label.style.top = `${(yOf(us) - top) / height * 100}%`;
		return label;
	}));
}

function showPercentiles(timeline, kind) {
	const paths = ["p50", "p99"].map((name) => {
		const path = pathThrough(timeline.runs((reading) => yOf(reading.latency[kind][name])));

		setText(byId(name), microseconds(timeline.latest?.latency[kind][name] ?? null));
		byId(`${name}-line`).setAttribute("d", path);
		return path;
	});

	byId("halo").setAttribute("d", paths.join(""));
}

function describe(latencies, kind) {
	const tails = latencies.map((latency) => latency.p99).filter((us) => us !== null);
	const range = `p99 was from ${microseconds(Math.min(...tails))} to ${microseconds(Math.max(...tails))}`;

	return `Heat map of ${kind} latency. In the last ${SPAN_S} seconds, ${tails.length ? range : "there was none"}.`;
}

/* `kind` names one of a reading's latencies. */
export function showHeatMap(timeline, kind) {
	const latencies = timeline.readings.map((reading) => reading.latency[kind]);
	const cells = latencies.flatMap((latency) => latency.cells);

	showAxes(timeline, cells);
	showColumns(timeline, kind);
	showPercentiles(timeline, kind);
	byId("quiet").hidden = cells.length > 0;
	byId("heat-map").ariaLabel = describe(latencies, kind);
}
