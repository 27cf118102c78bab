"""Times the search as users of transformers would run it.

Under an attention mask every row of one input costs the same, whatever it hides. So a search that
would outlast its allowance is stopped, and its time is scaled by the share of masks that it ran.
"""

import math
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.engines import Engine
from bench.local_search import CLIMBS, Cell, make_cells
from bench.profiles import LEVEL_PERCENTS, Point

# A batch is doubled while that gains this much, up to a size that fits a small GPU.
MIN_GAIN = 1.03
MAX_BATCH_TOKENS = 2**18


class Scorer:
    """Scores masks of one input, which has one special token at either end."""

    def __init__(self, engine: Engine, ids: Sequence[int], searches: int = 1) -> None:
        """Runs the whole input, once for each of `searches`, to find the predicted label."""
        self._engine = engine
        self._ids = np.array([ids], dtype=np.int64)
        self._label = engine(self._ids, np.ones((searches, len(ids)), np.int64))[0].argmax()

    def log_odds(self, masks: Sequence[int]) -> list[float]:
        length = self._ids.shape[1]
        special = 1 | 1 << length - 1
        data = b"".join((mask << 1 | special).to_bytes(-(-length // 8), "little") for mask in masks)
        packed = np.frombuffer(data, np.uint8).reshape(len(masks), -1)
        rows = np.unpackbits(packed, axis=1, count=length, bitorder="little").astype(np.int64)
        logits = self._engine(self._ids, rows).astype(np.float64)
        others = np.logaddexp.reduce(np.delete(logits, self._label, axis=1), axis=1)
        scores: list[float] = (logits[:, self._label] - others).tolist()
        return scores


def advance(cells: Sequence[Cell], scorer: Scorer, seconds: float = math.inf) -> None:
    """Runs `cells` together, one batch a round, for one round and then until `seconds` are up."""
    end = time.perf_counter() + seconds
    while True:
        proposals = [cell.propose() for cell in cells]
        scores = scorer.log_odds([mask for masks in proposals for mask in masks])
        start = 0
        for cell, masks in zip(cells, proposals, strict=True):
            cell.observe(scores[start : start + len(masks)])
            start += len(masks)
        if all(cell.spent == cell.evaluations for cell in cells) or time.perf_counter() >= end:
            return


@dataclass(frozen=True)
class Timing:
    seconds: float  # For one explanation.
    timed_share: float  # Of its masks; the rest is scaled.
    searches: int  # Those that shared each batch.


@dataclass(frozen=True)
class Baseline:
    engine: Engine
    levels_together: bool

    def time(self, point: Point, ids: Sequence[int], seconds: float, searches: int = 1) -> Timing:
        """The median of the searches that fit in `seconds`, or an estimate from part of one."""
        end = time.perf_counter() + seconds
        timings = [self._time_once(point, ids, seconds, searches)]
        while time.perf_counter() + searches * timings[-1].seconds < end:
            timings.append(self._time_once(point, ids, seconds, searches))
        median = statistics.median(timing.seconds for timing in timings)
        return Timing(median, min(timing.timed_share for timing in timings), searches)

    def time_best_batch(self, point: Point, ids: Sequence[int], seconds: float) -> Timing:
        """Lets more and more of the point's callers share batches, until that stops helping."""
        best = self._warm_and_time(point, ids, seconds, 1)
        search_tokens = CLIMBS * len(LEVEL_PERCENTS) * len(ids)
        most = min(point.callers, MAX_BATCH_TOKENS // search_tokens) if self.levels_together else 1
        while 2 * best.searches <= most:
            last, doubled = best, self._warm_and_time(point, ids, seconds, 2 * best.searches)
            best = min(last, doubled, key=lambda timing: timing.seconds)
            if doubled.seconds * MIN_GAIN > last.seconds:
                break
        return best

    def _groups(self, point: Point, searches: int) -> list[list[Cell]]:
        cells = [cell for seed in range(searches) for cell in make_cells(point, seed)]
        return [cells] if self.levels_together else [[cell] for cell in cells]

    def _warm_and_time(
        self, point: Point, ids: Sequence[int], seconds: float, searches: int
    ) -> Timing:
        advance(self._groups(point, searches)[0], Scorer(self.engine, ids, searches), 0)
        return self.time(point, ids, seconds, searches)

    def _time_once(self, point: Point, ids: Sequence[int], seconds: float, searches: int) -> Timing:
        start = time.perf_counter()
        scorer = Scorer(self.engine, ids, searches)
        groups = self._groups(point, searches)
        total = time.perf_counter() - start
        for group in groups:
            start = time.perf_counter()
            advance(group, scorer, seconds / len(groups))
            total += (time.perf_counter() - start) / _share_spent(group)
        cells = [cell for group in groups for cell in group]
        return Timing(total / searches, _share_spent(cells), searches)


def _share_spent(cells: Sequence[Cell]) -> float:
    return sum(cell.spent for cell in cells) / sum(cell.evaluations for cell in cells)
