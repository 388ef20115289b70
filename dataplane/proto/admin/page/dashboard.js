/* Asks yodeld for a sample each second, for ever, and has the page's parts show it. */

import { byId } from "./dom.js";
import { showHeatMap } from "./heat-map.js";
import { hasRestarted, readingBetween } from "./reading.js";
import { showState } from "./state.js";
import { showTables } from "./tables.js";
import { showTiles } from "./tiles.js";
import { Timeline } from "./timeline.js";

const INTERVAL_MS = 1000;
const PATIENCE_MS = 4000;

const daemon = { sample: null, failure: "", restartedAt: "" };
let timeline = new Timeline();
/* The timeline as it was when Pause was pressed. */
let paused = null;

const now = () => performance.now() / 1000;

async function fetchSample() {
	const askedAt = now();
	const response = await fetch("sample", { signal: AbortSignal.timeout(PATIENCE_MS) })
		.catch(() => Promise.reject(new Error("it does not answer")));

	if (!response.ok) {
		const isPlain = response.headers.get("Content-Type")?.startsWith("text/plain");

		throw new Error(isPlain ? (await response.text()).trim() : `HTTP status ${response.status}`);
	}
	return { ...await response.json(), askedAt, answeredAt: now() };
}

/* No reading spans a silence or a restart. */
function take(sample) {
	timeline = timeline.at(sample.answeredAt);
	if (daemon.sample && hasRestarted(daemon.sample, sample)) {
		timeline.restarts.push(sample.answeredAt);
		daemon.restartedAt = new Date(Date.now() - sample.uptime_us / 1000).toLocaleTimeString();
	} else if (daemon.sample && !daemon.failure) {
		timeline.readings.push(readingBetween(daemon.sample, sample));
	}
	if (!timeline.restarts.length)
		daemon.restartedAt = "";
	Object.assign(daemon, { sample, failure: "" });
}

function draw() {
	const shown = paused ?? timeline;

	if (daemon.sample || daemon.failure)
		showState(daemon, paused !== null);
	showTiles(shown);
	showHeatMap(shown, document.querySelector("#kinds :checked").value);
	showTables(shown.latest);
}

async function refresh() {
	const dueMs = performance.now() + INTERVAL_MS;

	try {
		take(await fetchSample());
	} catch (error) {
		daemon.failure = error.message;
		timeline = timeline.at(now());
	}
	setTimeout(refresh, dueMs - performance.now());
	draw();
}

byId("kinds").addEventListener("change", draw);
byId("pause").addEventListener("click", () => {
	paused = paused ? null : timeline;
	byId("pause").textContent = paused ? "Resume" : "Pause";
	draw();
});
draw();
refresh();
