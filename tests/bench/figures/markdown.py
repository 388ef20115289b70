"""A table's readings as Markdown."""

from collections.abc import Iterator, Sequence
from statistics import median

from .comparison import Comparison, compare
from .model import Metric, Readings, Rounds, Row, Table, Trial, values_of

LIMITED, NOT_REACHED = "†", "–"

Line = list[str]


def number(value: float, typical: float) -> str:
    """To about three digits of the typical value."""
    decimals = 0 if typical >= 100 or value == typical == 0 else 1 if typical >= 10 else 2
    return f"{value:,.{decimals}f}"


def _spread(values: Sequence[float]) -> str:
    return f" ({'–'.join(number(end(values), median(values)) for end in (min, max))})"


def _figure(rounds: Rounds, metric: Metric, with_spread: bool = True) -> str:
    counted, values = [reading for reading in rounds if reading], values_of(rounds, metric)
    if not values:
        return NOT_REACHED if counted else "failed"
    summary, failed = metric.summarize(values), len(rounds) - len(counted)
    limited = sum(reading.generator_was_the_limit for reading in counted)
    return (number(summary, summary) + (_spread(values) if with_spread else "")
            + (f" {LIMITED}" if 2 * limited > len(counted) else "")
            + (f", {failed} failed" if failed else ""))


def _labelled_figure(comparison: Comparison, trial: Trial) -> str:
    """Beside a ratio, which has the spread, a figure goes without."""
    figure = _figure(comparison.readings[trial], comparison.metric, not comparison.peer)
    return figure if trial.label == "Yodel" else f"{trial.label}: {figure}"


def _ratio(ratios: Sequence[float]) -> str:
    return f"{number(median(ratios), median(ratios))}×{_spread(ratios)}" if ratios else ""


def _verdict(comparison: Comparison, bound: float | None) -> str:
    target = comparison.target
    if not target or bound is None:
        return ""
    return (f"{'≥' if target.wants_more else '≤'} {bound:,g}{'×' if target.is_ratio else ''}: "
            f"{'met' if comparison.reaches(bound) else 'not met'}")


def _ratio_lines(row: Row, readings: Readings) -> Iterator[Line]:
    for each in compare(row, readings):
        bounds = (each.target.must, each.target.goal) if each.target else (None, None)
        yield [each.metric.unit, _labelled_figure(each, each.peer) if each.peer else "",
               _labelled_figure(each, each.yodel), _ratio(each.ratios),
               *(_verdict(each, bound) for bound in bounds)]


def _column_lines(row: Row, readings: Readings) -> Iterator[Line]:
    """Leaves out the loads that no curve reached."""
    for metric in row.metrics:
        figures = [_figure(readings[trial], metric) for trial in row.trials]
        if metric == row.metrics[0] or set(figures) != {NOT_REACHED}:
            yield [metric.unit, *figures]


def render(table: Table, readings: Readings) -> str:
    if table.has_ratios:
        columns, lines_of = ["Peer", "Yodel", "Ratio", "Target", "Goal"], _ratio_lines
    else:
        columns, lines_of = [trial.label for trial in table.rows[0].trials], _column_lines
    headings = ["Work, and its row", "Unit", *columns]
    lines = [headings, ["---"] * len(headings)]
    for row in table.rows:
        lines += (["" if place else f"{row.title}<br>`{row.name}`", *line]
                  for place, line in enumerate(lines_of(row, readings)))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
