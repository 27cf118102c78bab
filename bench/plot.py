"""Throughput against callers, as SVG."""

import math
from collections.abc import Sequence

from bench.pith_process import Json
from bench.svg import document, line, text

WIDTH, HEIGHT = 640, 380
LEFT, RIGHT, TOP, BOTTOM = 72, 616, 64, 326
# Each line's key in a row, its colour and its dashes.
LINES = [("on", "#0b62b3", "none"), ("off", "#c4530a", "6 4")]


def _ticks(highest: float) -> list[float]:
    """Round numbers from zero to `highest` or just past it, in at most six steps."""
    power = 10.0 ** math.floor(math.log10(highest / 6))
    step = next(power * factor for factor in (1, 2, 5, 10) if 6 * power * factor >= highest)
    return [step * index for index in range(math.ceil(highest / step) + 1)]


def throughput_svg(rows: Sequence[Json], title: str) -> str:
    """`rows` are those of the callers part, rising from one caller to more than one."""
    callers = [row["on"]["callers"] for row in rows]
    rates = {key: [row[key]["explanations_per_second"] for row in rows] for key, _, _ in LINES}
    ticks = _ticks(max(max(each) for each in rates.values()))
    xs = [LEFT + (RIGHT - LEFT) * math.log(count, callers[-1]) for count in callers]

    def y_of(rate: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * rate / ticks[-1]

    middle = (TOP + BOTTOM) / 2
    shapes = [
        text(WIDTH / 2, 24, title, more=' font-weight="bold"'),
        text((LEFT + RIGHT) / 2, BOTTOM + 42, "Callers"),
        text(18, middle, "Explanations per second", more=f' transform="rotate(-90 18 {middle})"'),
    ]
    for tick in ticks:
        shapes.append(line([(LEFT, y_of(tick)), (RIGHT, y_of(tick))], 'stroke="#ddd"'))
        shapes.append(text(LEFT - 10, y_of(tick) + 4, f"{tick:,g}", "end"))
    shapes += [text(x, BOTTOM + 20, str(count)) for x, count in zip(xs, callers, strict=True)]
    for index, (key, colour, dashes) in enumerate(LINES):
        style = f'stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"'
        points = list(zip(xs, map(y_of, rates[key]), strict=True))
        shapes.append(line(points, style))
        shapes += [f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="{colour}"/>' for x, y in points]
        legend = LEFT + 140 * index
        shapes.append(line([(legend, 44), (legend + 26, 44)], style))
        shapes.append(text(legend + 32, 48, f"Batching {key}", "start"))
    return document(WIDTH, HEIGHT, title, shapes)
