"""What the tests of `pith evaluate` share."""

import json

import numpy as np
import pytest

from tests.client.command.support import lines_of
from tests.client.command.toy_server import reviews

GROUPS = ("--model", "standard=std0,std1,std2", "--model", "ct=ct0,ct1,ct2")
REPLICATES = 20_000


class Experiment:
    """A file of inputs and an output folder."""

    def __init__(self, pith, folder):
        self._pith = pith
        self.data = folder / "data.jsonl"
        self.output = folder / "out"
        self.journal = self.output / "journal.jsonl"
        self.write(*reviews(6))

    def write(self, *records):
        self.data.write_bytes(lines_of(*records))

    def arguments(self, command, *flags):
        files = ("--data", self.data, "--output", self.output)
        return ("evaluate", command, *files, "--replicates", "200", *flags)

    def run(self, command, *flags, **options):
        return self._pith(*self.arguments(command, *flags), **options)

    def results(self):
        return json.loads((self.output / "results.json").read_text())

    def report(self):
        return (self.output / "report.html").read_text()


def having(entries, **fields):
    return [entry for entry in entries if fields.items() <= entry.items()]


def the(entries, **fields):
    [entry] = having(entries, **fields)
    return entry


def resampled_means(matrix):
    """The block bootstrap of an inputs × seeds matrix, written out plainly."""
    draw = np.random.default_rng(0)
    inputs, seeds = matrix.shape
    rows = draw.integers(inputs, size=(REPLICATES, inputs, 1))
    columns = draw.integers(seeds, size=(REPLICATES, 1, seeds))
    return matrix[rows, columns].mean(axis=(1, 2))


def check_interval(entry, matrix, mean="mean"):
    """Allows for the Monte Carlo error of two bootstraps, and for one step of discrete data."""
    means = resampled_means(matrix)
    assert entry[mean] == pytest.approx(matrix.mean(), abs=1e-12)
    for name, share in [("low", 0.025), ("high", 0.975)]:
        least, most = np.quantile(means, [share - 0.006, share + 0.006])
        assert least - 1e-12 <= entry[name] <= most + 1e-12
    assert entry["half_width"] == pytest.approx((entry["high"] - entry["low"]) / 2)


def check_test(entry, first, second):
    check_interval(entry, first - second, mean="difference")
    deltas = resampled_means(first - second)
    # Discrete data puts many replicates on the boundary, where chance moves them all at once.
    beyond = abs(deltas - deltas.mean()) - abs(deltas.mean())
    slack = 0.04 * deltas.std()
    assert np.mean(beyond > slack) - 0.015 <= entry["p"] <= np.mean(beyond >= -slack) + 0.015
