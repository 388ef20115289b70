"""The README's chart and the latency curves, drawn as SVG by gnuplot."""

import subprocess
from collections.abc import Iterable, Sequence
from statistics import median

from .comparison import Comparison, compare
from .curve import PERCENTILES, curve
from .markdown import number
from .model import Metric
from .results import Result
from .servers import Yodel

# There is no background, so each colour has to show on a white page and on a black one.
INK, FAINT = "#747d88", "#c0747d88"
BLUE, ORANGE, GREEN, PURPLE = "#2f81f7", "#db6d28", "#2ea043", "#a371f7"
WIDTH, BAR_HEIGHT = 900, 24


def _draw(height: int, script: str) -> str:
    return subprocess.run(["gnuplot"], check=True, stdout=subprocess.PIPE, encoding="utf-8",
                          input=f"""
        set encoding utf8
        set terminal svg size {WIDTH},{height} font "Helvetica,12" noenhanced
        set border 0
        set tics scale 0 nomirror textcolor "{INK}"
        set style line 1 linecolor "{FAINT}" dashtype solid
        {script}""").stdout


def _data(name: str, lines: Iterable[Sequence[object]]) -> str:
    return f"${name} << END\n" + "".join(f"{' '.join(map(str, line))}\n" for line in lines) + "END"


def _bar(comparison: Comparison) -> Sequence[object]:
    """Its label, its median, least and most, the median in print, and its target."""
    target, yodel, peer = comparison.target, comparison.yodel, comparison.peer
    assert target and peer
    power = 1 if target.wants_more else -1
    gains = [ratio ** power for ratio in comparison.ratios]
    middle = median(comparison.ratios) ** power
    mode = "" if yodel.label == "Yodel" else f", {yodel.label}"
    label = f"{comparison.row.title}{mode} · {peer.label}".replace("`", "")
    return (f'"{label}"', middle, min(gains), max(gains), f'"{number(middle, 10 * middle)}×"',
            target.must ** power if target.is_ratio and target.must else "NaN")


def chart(results: Sequence[Result]) -> str:
    """A bar for each target that has another program for its peer."""
    bars = [_bar(each) for result in results for each in compare(result.row, result.readings)
            if each.target and each.peer and not isinstance(each.peer.start, Yodel)
            and each.metric == each.row.metrics[0] and each.ratios]
    return _draw(BAR_HEIGHT * len(bars) + 90, f"""
        {_data("bars", bars)}
        set logscale x 2
        set autoscale xfix
        set yrange [{len(bars) - 0.4}:-0.6]
        set link y2
        set y2tics scale 0 textcolor "{INK}"
        set format x "%g×"
        set grid xtics linestyle 1
        set lmargin at screen 0.57
        set rmargin at screen 0.93
        set xlabel "Times faster, or cheaper, than the peer" textcolor "{INK}"
        set key above right textcolor "{INK}" samplen 2 reverse Left
        plot $bars using 2:0:(1):2:($0 - 0.33):($0 + 0.33):ytic(1) with boxxyerror \\
                 fillstyle transparent solid 0.55 noborder linecolor "{BLUE}" title "Median", \\
             "" using 3:0:($4 - $3):(0):y2tic(5) with vectors nohead linewidth 1.5 \\
                 linecolor "{INK}" title "Spread", \\
             "" using 6:0 with points pointtype 13 pointsize 0.7 linecolor "{ORANGE}" \\
                 title "Target"
        """)


def _panel(result: Result, percentile: Metric) -> str:
    """Points differ in shape too, for those who cannot tell the colours apart."""
    looks = zip(result.row.trials, (BLUE, ORANGE, GREEN, PURPLE), (7, 5, 9, 13))
    data, plots = [], []
    for trial, colour, shape in looks:
        data.append(_data(trial.label, curve(result.readings[trial], percentile)))
        plots.append(f'${trial.label} with linespoints linewidth 2 linecolor "{colour}" '
                     f'pointtype {shape} pointsize 0.6 title "{trial.label}"')
    return "\n".join([*data, f'set title "{percentile.unit}" textcolor "{INK}"',
                      f"plot {', '.join(plots)}"])


def curves(result: Result) -> str:
    """A panel for each percentile, with a line for each mode."""
    panels = "\n".join(_panel(result, percentile) for percentile in PERCENTILES)
    return _draw(380, f"""
        set multiplot layout 1,{len(PERCENTILES)}
        set logscale y
        set xrange [0:*]
        set format y "%.0f"
        set grid xtics ytics linestyle 1
        set xlabel "Thousands offered a second" textcolor "{INK}"
        set key top left textcolor "{INK}" samplen 2 reverse Left
        {panels}
        unset multiplot""")
