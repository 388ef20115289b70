/* The recent readings, and what the charts share of drawing them. A chart's x is in seconds, from
 * -SPAN_S to 0 for now, so a time with no readings stays blank. */

export const SPAN_S = 60;

export class Timeline {
	now = 0;
	/* The oldest first. */
	readings = [];
	/* When yodeld was found to have restarted. */
	restarts = [];

	/* A copy that has moved on to `now`. */
	at(now) {
		return Object.assign(new Timeline(), {
			now,
			readings: this.readings.filter((reading) => reading.end > now - SPAN_S),
			restarts: this.restarts.filter((time) => time > now - SPAN_S),
		});
	}

	/* Undefined unless a reading reaches to now. */
	get latest() {
		return this.readings.find((reading) => reading.end === this.now);
	}

	/* The unbroken runs of [x, y] points. `yOf` gives null for a reading that has no point. */
	runs(yOf) {
		const runs = [];
		let lastEnd = null;

		for (const reading of this.readings.filter((each) => yOf(each) !== null)) {
			const [start, end, y] = [reading.start - this.now, reading.end - this.now, yOf(reading)];

			if (start === lastEnd)
				runs.at(-1).pop();
			else
				runs.push([[start, y]]);
			runs.at(-1).push([(start + end) / 2, y], [end, y]);
			lastEnd = end;
		}
		return runs;
	}
}

export const pathThrough = (runs) => runs.map((points) => `M${points.join("L")}`).join("");
