"""A batch's results as one HTML page with plots. It has no script, and loads nothing."""

import math
from collections.abc import Collection, Mapping, Sequence
from html import escape

from kerneljudge.batches.summary import Sample, Summary, counted_speedup, summarise
from kerneljudge.batches.tables import TextTable, counts_in_words, level_table, problem_table

_WIDTH, _HEIGHT = 560, 260
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 16, 12, 44
_SPEEDUPS = [2 ** (step / 16) for step in range(-48, 49)]  # from an eighth to eight
_STYLE = """
:root { color-scheme: light dark; --first: #2563eb; --second: #c2570c; --rule: #8884 }
@media (prefers-color-scheme: dark) { :root { --first: #7aa7ff; --second: #f5a25d } }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 46rem; margin: 2rem auto; padding: 0 1rem }
h1, td:first-child { overflow-wrap: anywhere }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem .2rem 0; border-bottom: 1px solid var(--rule); text-align: left }
.number { text-align: right; white-space: nowrap; padding-left: .7rem }
svg { width: 100%; max-width: 560px; font-size: 13px }
text { fill: currentColor }
line { stroke: var(--rule) }
polyline { fill: none; stroke: currentColor; stroke-width: 2.5 }
.series-0 { color: var(--first) }
.series-1 { color: var(--second); stroke-dasharray: 7 4 }
"""

_Points = Sequence[tuple[float, float]]


def html_report(title: str, samples: Collection[Sample]) -> str:
    summary = summarise(samples)
    parts = [f"<h1>{escape(title)}</h1>", *(f"<p>{escape(line)}</p>" for line in counts_in_words(summary))]
    parts.append(_table(level_table(summary)))
    if summary.overall.fast_p:
        parts += ["<h2>The part that is more than p times as fast</h2>", _speed_plot(samples, summary)]
    if len(pass_at_k := summary.overall.pass_at_k) > 1:
        plot = _plot({"problems with an accepted sample among k": list(pass_at_k.items())}, list(pass_at_k), "k")
        parts += ["<h2>pass@k</h2>", plot]
    parts += ["<h2>Problems</h2>", _table(problem_table(summary))]
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    body = "\n".join(parts)
    head += f"<title>{escape(title)}</title><style>{_STYLE}</style>"
    return f'<!doctype html>\n<html lang="en">{head}\n{body}\n</html>\n'


def _speed_plot(samples: Collection[Sample], summary: Summary) -> str:
    def curve(speedups: Sequence[float], total: int) -> _Points:
        return [(p, sum(speedup > p for speedup in speedups) / total) for p in _SPEEDUPS]

    speedups = [speedup for sample in samples if (speedup := counted_speedup(sample.outcome))]
    bests = [each.best_speedup for each in summary.problems.values() if each.best_speedup]
    curves = {
        "samples": curve(speedups, summary.judged - summary.held - summary.disturbed),
        "problems, by their best sample": curve(bests, summary.overall.problems_with_speeds),
    }
    return _plot(curves, [0.125, 0.25, 0.5, 1, 2, 4, 8], "p")


def _plot(curves: Mapping[str, _Points], ticks: Sequence[float], axis: str) -> str:
    """Shares from 0 to 1, over a logarithmic axis that the ticks span."""

    def x_of(value: float) -> float:
        return _LEFT + (_WIDTH - _LEFT - _RIGHT) * math.log(value / ticks[0]) / math.log(ticks[-1] / ticks[0])

    def y_of(share: float) -> float:
        return _TOP + (_HEIGHT - _TOP - _BOTTOM) * (1 - share)

    shapes = [f'<text x="{(_LEFT + _WIDTH) / 2}" y="{_HEIGHT - 4}" text-anchor="middle">{axis}</text>']
    for share in (0, 0.25, 0.5, 0.75, 1):
        y = y_of(share)
        shapes.append(f'<line x1="{_LEFT}" x2="{_WIDTH - _RIGHT}" y1="{y}" y2="{y}"/>')
        shapes.append(f'<text x="{_LEFT - 6}" y="{y + 4}" text-anchor="end">{share:.0%}</text>')
    shapes += [f'<text x="{x_of(tick):.1f}" y="{y_of(0) + 18}" text-anchor="middle">{tick:g}</text>' for tick in ticks]
    keys = []
    for number, (name, points) in enumerate(curves.items()):
        path = " ".join(f"{x_of(x):.1f},{y_of(y):.1f}" for x, y in points)
        shapes.append(f'<polyline class="series-{number}" points="{path}"/>')
        keys.append(f'<span class="series-{number}">{"━╍"[number] * 2} {name}</span>')
    label = f"{' and '.join(curves)}, against {axis}"
    picture = f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{label}">{"".join(shapes)}</svg>'
    return f"<p>{' &emsp; '.join(keys)}</p>{picture}"


def _table(table: TextTable) -> str:
    styles = [' class="number"' if heading.startswith(">") else "" for heading in table.headings]

    def row(tag: str, cells: Sequence[str]) -> str:
        inner = "".join(f"<{tag}{style}>{escape(cell)}</{tag}>" for style, cell in zip(styles, cells, strict=True))
        return f"<tr>{inner}</tr>"

    rows = [
        row("th", [heading.removeprefix(">") for heading in table.headings]),
        *(row("td", each) for each in table.rows),
    ]
    return '<div class="wide"><table>\n{}\n</table></div>'.format("\n".join(rows))
