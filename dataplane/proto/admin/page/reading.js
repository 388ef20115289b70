/* A reading is what happened between two samples, whose shape is in docs/monitoring.md. */

const REASON = /^(drop|closed|refused)_|^sessions_refused$/;

const sum = (amounts) => amounts.reduce((total, amount) => total + amount, 0);

/* Spread evenly over its bucket, as Prometheus has it. */
function percentile(cells, share) {
	let rank = share * sum(cells.map((cell) => cell.count));

	for (const { low, high, count } of cells) {
		if (rank <= count)
			return high === undefined ? low : low + (high - low) * rank / count;
		rank -= count;
	}
	return null;
}

/* The last bucket has no `high`. */
function latencyBetween(before, after, kind) {
	const cells = after[kind].map((total, i) => ({
		low: after.bounds_us[i - 1] ?? 0,
		high: after.bounds_us[i],
		count: total - before[kind][i],
	})).filter((cell) => cell.count > 0);

	return {
		cells,
		count: sum(cells.map((cell) => cell.count)),
		p50: percentile(cells, 0.5),
		p99: percentile(cells, 0.99),
	};
}

/* As a terminal would show it. */
function nameOf(room) {
	const escape = (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`;

	return room.room?.replace(/\p{Cc}/gu, escape) ?? atob(room.room_base64).replace(/[^ -~]/g, escape);
}

/* Work is counted when its turn ends, so a long turn can overfill an interval. */
function workerBetween(before, after, seconds) {
	const shareOf = (name) => Math.min(1, (after[name] - before[name]) / 1e9 / seconds);

	return { stuck: after.stuck, busy: shareOf("busy_ns"), spinning: shareOf("spin_ns") };
}

export function readingBetween(before, after) {
	const seconds = (after.uptime_us - before.uptime_us) / 1e6;
	const rateOf = (name) => Math.max(0, after.counters[name] - before.counters[name]) / seconds;
	const latencyOf = (kind) => latencyBetween(before.latency, after.latency, kind);
	const drops = Object.entries(after.counters)
		.filter(([name, total]) => total && REASON.test(name))
		.map(([name, total]) => ({ name, total, rate: rateOf(name) }))
		.sort((a, b) => b.rate - a.rate || b.total - a.total);

	return {
		start: before.answeredAt,
		end: after.answeredAt,
		published: rateOf("messages_published"),
		delivered: rateOf("messages_delivered"),
		datagrams: rateOf("datagrams_in"),
		sent: rateOf("stream_bytes_out"),
		connections: after.usage.connections.used,
		dropped: sum(drops.map((drop) => drop.rate)),
		drops,
		workers: after.workers.map((worker, i) => workerBetween(before.workers[i], worker, seconds)),
		rooms: after.busiest_rooms.map((room) => (
			{ name: nameOf(room), members: room.members, rate: room.messages_per_second })),
		latency: { reply: latencyOf("reply"), delivery: latencyOf("delivery"), turn: latencyOf("turn") },
	};
}

/* After a long silence, a new daemon may have been up for longer than the old one had. */
export const hasRestarted = (before, after) => after.uptime_us <= before.uptime_us ||
	after.uptime_us / 1e6 < after.askedAt - before.answeredAt;
