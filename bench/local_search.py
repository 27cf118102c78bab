"""Parallel Local Search in Python, for the baselines. docs/methods.md gives the steps.

A set of tokens is an integer with one bit for each, so that the baselines are not held back by
slow proposals.
"""

import itertools
import math
import random
from collections.abc import Sequence

from bench.profiles import SUFFICIENCY, Point

CLIMBS = 10
MAX_FAILED_MOVES = 100

# A set's bits, and its members.
Candidate = tuple[int, list[int]]


def _candidate(members: Sequence[int]) -> Candidate:
    return sum(1 << member for member in members), list(members)


class Cell:
    """The search for one metric at one level. Call propose() and observe() in turn."""

    def __init__(self, units: int, size: int, metric: str, budget: int, seed: int) -> None:
        sets = math.comb(units, size)
        self.evaluations = min(sets, budget)
        self.spent = 0
        self.best: list[int] = []
        self._units = units
        self._size = size
        self._sign = 1 if metric == SUFFICIENCY else -1
        self._flip = 0 if metric == SUFFICIENCY else (1 << units) - 1
        self._random = random.Random(seed)
        self._every_set = itertools.combinations(range(units), size) if sets <= budget else None
        self._seen: set[int] = set()
        self._proposed: list[Candidate] = []
        self._climbs: list[Candidate] = [(0, [])] * CLIMBS
        self._heights = [-math.inf] * CLIMBS
        self._best_height = -math.inf

    def propose(self) -> list[int]:
        """The next masks, with a bit set for each kept token; none once the search is over."""
        count = min(CLIMBS, self.evaluations - self.spent)
        if self._every_set:
            self._proposed = [_candidate(each) for each in itertools.islice(self._every_set, count)]
        elif self.spent == 0:
            self._proposed = [self._draw() for _ in range(count)]
        else:
            self._proposed = [self._walk(climb) for climb in self._climbs[:count]]
        return [bits ^ self._flip for bits, _ in self._proposed]

    def observe(self, log_odds: Sequence[float]) -> None:
        for climb, (candidate, score) in enumerate(zip(self._proposed, log_odds, strict=True)):
            height = self._sign * score
            if height > self._heights[climb]:
                self._climbs[climb], self._heights[climb] = candidate, height
                if height > self._best_height:
                    self.best, self._best_height = sorted(candidate[1]), height
        self.spent += len(log_odds)

    def _draw(self) -> Candidate:
        while True:
            bits, members = _candidate(self._random.sample(range(self._units), self._size))
            if bits not in self._seen:
                self._seen.add(bits)
                return bits, members

    def _walk(self, start: Candidate) -> Candidate:
        bits, members = start[0], start[1].copy()
        uniform = self._random.random
        for _ in range(MAX_FAILED_MOVES):
            while bits >> (joining := int(uniform() * self._units)) & 1:
                pass
            slot = int(uniform() * self._size)
            bits ^= 1 << members[slot] | 1 << joining
            members[slot] = joining
            if bits not in self._seen:
                self._seen.add(bits)
                return bits, members
        return self._draw()


def make_cells(point: Point, seed: int = 0) -> list[Cell]:
    """One explanation's cells, by level."""
    sizes = point.sizes()
    return [
        Cell(
            point.tokens, size, point.metric, point.budget // len(sizes), seed * len(sizes) + level
        )
        for level, size in enumerate(sizes)
    ]
