"""Quality against processor time as SVG: a column for each job, and a row for each measure."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench.cost.rows import METRICS, ROWS
from bench.cost.scoring import SETS
from bench.pith_process import Json
from bench.svg import document, line, text

PANEL_WIDTH, PANEL_HEIGHT = 236, 180
LEFT, TOP, COLUMN_GAP, ROW_GAP = 64, 108, 44, 34
WIDTH = 884
LEGEND_COLUMNS, LEGEND_WIDTH, LEGEND_LINE = 4, 210, 20
# Paths around the origin.
CIRCLE = "m-4,0a4,4 0 1 0 8,0a4,4 0 1 0-8,0"
SQUARE = "m-3.5,-3.5h7v7h-7z"
TRIANGLE = "m0,-5l4.5,8h-9z"
DIAMOND = "m0,-5l5,5l-5,5l-5,-5z"
STAR = "m0,-8l2,5.2l5.6,.3l-4.4,3.5l1.5,5.5l-4.7,-3.1l-4.7,3.1l1.5,-5.5l-4.4,-3.5l5.6,-.3z"
BLUE, GREEN, ORANGE, PURPLE, GREY = "#0b62b3", "#0a8060", "#c4530a", "#a8458c", "#444"
# Each curve's marker, colour and fill. The first is drawn on top.
CURVES = {
    "PRESET_FAST": (STAR, BLUE, BLUE),
    "PRESET_FAST, no draft": (DIAMOND, BLUE, "none"),
    "Faded gradient": (TRIANGLE, GREEN, GREEN),
    "PLS": (CIRCLE, ORANGE, ORANGE),
    "LIME": (SQUARE, PURPLE, PURPLE),
    "shap Partition": (DIAMOND, GREY, GREY),
    "Captum IG": (SQUARE, GREY, "none"),
    "Why, enough": (CIRCLE, BLUE, BLUE),
    "Why, flip": (TRIANGLE, BLUE, "none"),
    "Released smallest, enough": (CIRCLE, GREY, GREY),
    "Released smallest, flip": (TRIANGLE, GREY, "none"),
}
GRID = 'stroke="#e2e2e2"'
SMALL = ' font-size="11"'

# By curve: each point's milliseconds and value.
Points = dict[str, list[tuple[float, float]]]


def _ticks(values: Sequence[float]) -> list[float]:
    """Round numbers that enclose `values` with some room, in at most six steps."""
    room = max(0.04 * (max(values) - min(values)), 0.1)
    low, high = min(values) - room, max(values) + room
    power = 10.0 ** math.floor(math.log10((high - low) / 6))
    for step in (power * factor for factor in (1, 2, 5, 10, 20)):
        first, last = math.floor(low / step), math.ceil(high / step)
        if last - first <= 6:
            break
    return [step * index for index in range(first, last + 1)]


def _marker(curve: str, x: float, y: float) -> str:
    path, colour, fill = CURVES[curve]
    return f'<path d="M{x:.1f},{y:.1f}{path}" stroke="{colour}" stroke-width="1.4" fill="{fill}"/>'


def _scores(job: Json, metric: str) -> Points:
    """A row that lacks some inputs is left out: its mean cannot be compared with the others'."""
    points: Points = {}
    for name, row in job["explain"].items():
        if (curve := ROWS[name].curve) and row["inputs"] == job["inputs"]:
            points.setdefault(curve, []).append((row["milliseconds"], row[metric]))
    return points


def _sizes(job: Json) -> Points:
    points: Points = {}
    for name in SETS if job["sizes"] else ():
        sizes = job["sizes"][name]
        if sizes["inputs"] == job["inputs"] and sizes["difference"]:
            points[f"Why, {name}"] = [(job["why"]["milliseconds"], sizes["why_size"])]
            released = (job["smallest"]["milliseconds"], sizes["released_size"])
            points[f"Released smallest, {name}"] = [released]
    return points


@dataclass(frozen=True)
class _Measure:
    """A row of panels."""

    title: str
    is_lower_better: bool
    # For each job.
    points: list[Points]

    def times(self) -> list[float]:
        return [time for job in self.points for curve in job.values() for time, _ in curve]

    def ticks(self, column: int) -> list[float]:
        """From the worst to the best."""
        ticks = _ticks([value for curve in self.points[column].values() for _, value in curve])
        return ticks[::-1] if self.is_lower_better else ticks


@dataclass(frozen=True)
class _Panel:
    left: float
    top: float
    # The shortest and the longest time on the axis, in milliseconds.
    times: tuple[float, float]
    # From the bottom to the top.
    ticks: list[float]

    def x(self, milliseconds: float) -> float:
        low, high = self.times
        return self.left + PANEL_WIDTH * math.log(milliseconds / low, high / low)

    def y(self, value: float) -> float:
        bottom, top = self.ticks[0], self.ticks[-1]
        return self.top + PANEL_HEIGHT * (top - value) / (top - bottom)

    def axes(self) -> Iterator[str]:
        right, bottom = self.left + PANEL_WIDTH, self.top + PANEL_HEIGHT
        for tick in self.ticks:
            yield line([(self.left, self.y(tick)), (right, self.y(tick))], GRID)
            yield text(self.left - 6, self.y(tick) + 4, f"{tick:g}".replace("-", "−"), "end", SMALL)
        low, high = map(math.log10, self.times)
        for time in (10.0**power for power in range(math.ceil(low), math.floor(high) + 1)):
            yield line([(self.x(time), self.top), (self.x(time), bottom)], GRID)
            label = f"{time:g} ms" if time < 1000 else f"{time / 1000:g} s"
            yield text(self.x(time), bottom + 16, label, more=SMALL)

    def predict(self, milliseconds: float) -> Iterator[str]:
        x, bottom = self.x(milliseconds), self.top + PANEL_HEIGHT
        yield line([(x, self.top), (x, bottom)], 'stroke="#666" stroke-dasharray="3 3"')
        turn = f' transform="rotate(-90 {x - 4:.1f} {bottom - 4})"'
        yield text(x - 4, bottom - 4, "Predict", "start", SMALL + turn)

    def curves(self, points: Points) -> Iterator[str]:
        for curve in (curve for curve in reversed(CURVES) if curve in points):
            places = sorted((self.x(time), self.y(value)) for time, value in points[curve])
            if len(places) > 1:
                yield line(places, f'stroke="{CURVES[curve][1]}" stroke-width="1.4"')
            yield from (_marker(curve, x, y) for x, y in places)


def _legend(measure: _Measure, first_line: int) -> Iterator[str]:
    drawn = {curve for job in measure.points for curve in job}
    for index, curve in enumerate(curve for curve in CURVES if curve in drawn):
        row, column = divmod(index, LEGEND_COLUMNS)
        x, y = 40 + LEGEND_WIDTH * column, 20 + LEGEND_LINE * (first_line + row)
        yield _marker(curve, x, y)
        yield text(x + 14, y + 4, curve, "start")


def quality_svg(jobs: Sequence[Json]) -> str | None:
    """Up and to the left is better in every panel. None if there is nothing to draw."""
    scores = [
        _Measure(f"{name.title()}, points", name == "sufficiency", [_scores(j, name) for j in jobs])
        for name in METRICS
    ]
    sizes = _Measure("Words in the set", True, [_sizes(job) for job in jobs])
    measures = [measure for measure in (*scores, sizes) if measure.times()]
    if not measures:
        return None
    times = [time for measure in measures for time in measure.times()]
    times += filter(None, (job["predict_milliseconds"] for job in jobs))
    span = (min(times) / 3, max(times) * 1.5)

    shapes = [*_legend(scores[0], 0), *_legend(sizes, 2)]
    lefts = [LEFT + column * (PANEL_WIDTH + COLUMN_GAP) for column in range(len(jobs))]
    for left, job in zip(lefts, jobs, strict=True):
        title = f"{job['title']}, {job['inputs']} inputs"
        shapes.append(text(left + PANEL_WIDTH / 2, TOP - 12, title, more=' font-weight="bold"'))
    top = TOP
    for measure in measures:
        middle = top + PANEL_HEIGHT / 2
        shapes.append(text(20, middle, measure.title, more=f' transform="rotate(-90 20 {middle})"'))
        for column, points in enumerate(measure.points):
            if points:
                panel = _Panel(lefts[column], top, span, measure.ticks(column))
                predict = panel.predict(jobs[column]["predict_milliseconds"])
                shapes += [*panel.axes(), *predict, *panel.curves(points)]
        top += PANEL_HEIGHT + ROW_GAP
    caption = "Processor time for one input. Up and to the left is better."
    shapes.append(text(WIDTH / 2, top + 8, caption))
    return document(WIDTH, top + 22, "Quality against processor time", shapes)
