/* Figures as people read them, in the units that yodelctl uses. */

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, notation: "compact" });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

const SIZES = [["GiB", 2 ** 30], ["MiB", 2 ** 20], ["KiB", 2 ** 10], ["B", 1]];
const TIMES = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];

const unitFor = (amount, units) => units.find(([, scale]) => amount >= scale) ?? units.at(-1);

export const count = (amount) => (amount < 1e5 ? whole : compact).format(amount);

/* A rare event must not be rounded to nothing. */
export const rate = (amount) => amount > 0 && amount < 0.95 ? amount.toPrecision(1) : count(amount);

export const percent = (share) => `${(share * 100).toFixed(1)}%`;

export const microseconds = (us) => us === null ? "–" : `${threeDigits.format(us)} µs`;

/* Gives the number and its unit. */
export function size(bytes) {
	const [name, scale] = unitFor(bytes, SIZES);

	return [(scale > 1 ? threeDigits : whole).format(bytes / scale), name];
}

export function duration(seconds) {
	const [name, scale] = unitFor(seconds, TIMES);

	return `${Math.floor(seconds / scale)} ${name}`;
}
