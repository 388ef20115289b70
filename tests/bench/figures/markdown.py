"""A table's readings as Markdown."""

from collections.abc import Iterator, Sequence
from statistics import median

from .model import Metric, Reading, Readings, Row, Table, Target

LIMITED = "†"

Rounds = Sequence[Reading | None]
Line = list[str]


def _number(value: float, typical: float) -> str:
    """To about three digits of the typical value."""
    decimals = 0 if typical >= 100 else 1 if typical >= 10 else 2
    return f"{value:,.{decimals}f}"


def _spread(values: Sequence[float], unit: str = "") -> str:
    if not values:
        return "failed"
    middle = median(values)
    least, most = (_number(value, middle) for value in (min(values), max(values)))
    return f"{_number(middle, middle)}{unit} ({least}–{most})"


def _values(rounds: Rounds, metric: Metric) -> list[float]:
    return [reading.figures[metric] for reading in rounds if reading]


def _ratios(ours: Rounds, theirs: Rounds, metric: Metric) -> list[float]:
    """One for each round in which both runs count."""
    return [our.figures[metric] / their.figures[metric] for our, their in zip(ours, theirs)
            if our and their and their.figures[metric]]


def _figure(rounds: Rounds, metric: Metric) -> str:
    counted = [reading for reading in rounds if reading]
    failed = len(rounds) - len(counted)
    limited = sum(reading.generator_was_the_limit for reading in counted)
    return (_spread(_values(rounds, metric)) + (f" {LIMITED}" if 2 * limited > len(counted) else "")
            + (f", {failed} failed" if counted and failed else ""))


def _verdict(target: Target, values: Sequence[float]) -> str:
    unit = "×" if target.is_ratio else ""
    outcome = "met" if values and target.is_met_by(median(values)) else "not met"
    return (f"{'≥' if target.wants_more else '≤'} {target.must:g}{unit}: {outcome}; "
            f"goal {target.goal:g}{unit}")


def _ratio_lines(row: Row, readings: Readings) -> Iterator[Line]:
    subject, *peers = row.trials
    ours, target = readings[subject], row.target
    for metric in row.metrics:
        for peer in peers:
            ratios = _ratios(ours, readings[peer], metric)
            verdict = (_verdict(target, ratios if target.is_ratio else _values(ours, metric))
                       if target else "")
            yield [row.title, metric.unit, peer.label, _figure(readings[peer], metric),
                   _figure(ours, metric), _spread(ratios, "×"), verdict]
            target = None  # it is for the first line only


def _column_lines(row: Row, readings: Readings) -> Iterator[Line]:
    for metric in row.metrics:
        yield [row.title, metric.unit, *(_figure(readings[trial], metric) for trial in row.trials)]


def render(table: Table, readings: Readings) -> str:
    if table.has_ratios:
        columns, lines_of = ["Peer", "Its figure", "Yodel", "Ratio", "Target"], _ratio_lines
    else:
        columns, lines_of = [trial.label for trial in table.rows[0].trials], _column_lines
    headings = ["Work", "Unit", *columns]
    lines = [headings, ["---"] * len(headings),
             *(line for row in table.rows for line in lines_of(row, readings))]
    return f"## {table.title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)
