/* The header and the notice: what yodeld is, and whether all is well with it. */

import { byId, setText } from "./dom.js";
import { duration } from "./format.js";

const LABELS = { live: "Live", paused: "Paused", draining: "Draining", stuck: "Stuck", gone: "No answer" };

/* Gives the state, and what to say of it. */
function judge({ sample, failure, restartedAt }, isPaused) {
	if (failure)
		return ["gone", `No figures from yodeld: ${failure}. This page keeps trying.`];

	const stuck = sample.workers.findIndex((worker) => worker.stuck);

	if (stuck >= 0)
		return ["stuck", `Worker ${stuck} is stuck, and its clients are not being served.`];
	if (sample.draining)
		return ["draining", "yodeld is draining: it takes no new clients, and is letting its members go."];
	return [
		isPaused ? "paused" : "live",
		restartedAt && `yodeld restarted at ${restartedAt}, and its counters began again.`,
	];
}

function showIdentity({ mode, version, workers, uptime_us }) {
	const workerCount = `${workers.length} worker${workers.length === 1 ? "" : "s"}`;

	setText(byId("mode"), mode);
	setText(byId("about"), `${version} · ${workerCount} · up ${duration(uptime_us / 1e6)}`);
}

export function showState(daemon, isPaused) {
	const [state, notice] = judge(daemon, isPaused);

	document.body.dataset.state = state;
	document.title = state === "live" ? "Yodel dashboard" : `${LABELS[state]} · Yodel dashboard`;
	setText(byId("state"), LABELS[state]);
	setText(byId("notice"), notice);
	byId("notice").hidden = !notice;
	if (daemon.sample)
		showIdentity(daemon.sample);
}
