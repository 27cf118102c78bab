"""The importances of shap and Captum, and the processor time that they take."""

import functools
import time

import torch

from bench.comparison.other_tools import Gradients, partition
from bench.cost import scoring
from bench.cost.rows import MASKING, Row, Runner
from bench.cost.server import Server
from bench.pith_process import Json


@functools.lru_cache(maxsize=1)
def _gradients(source: str, steps: int) -> Gradients:
    return Gradients(source, steps)


def _shap(server: Server, given: Json, units: list[Json], budget: int) -> tuple[list[float], float]:
    """The time is shap's own and the server's, without that of encoding and sending the calls."""
    calling = 0.0

    def score(candidates: list[Json]) -> Json:
        nonlocal calling
        start = time.thread_time()
        reply = scoring.score(server, given, "sufficiency", candidates)
        calling += time.thread_time() - start
        return reply

    server_start = server.clock.seconds()
    start = time.thread_time()
    importances = partition(units, score, budget)
    own = time.thread_time() - start - calling
    return importances, own + server.clock.seconds() - server_start


def run(row: Row, server: Server, source: str, given: Json) -> tuple[list[float], float]:
    """One importance for each unit, and the seconds that they took."""
    tokenized = server.call("Tokenize", {"input": given, "unit": MASKING["unit"]})
    if row.runner is Runner.SHAP:
        return _shap(server, given, tokenized["units"], row.options["evaluations"])
    torch.set_num_threads(1)
    gradients = _gradients(source, row.options["steps"])
    start = time.process_time()
    importances = gradients({}, tokenized)
    return importances, time.process_time() - start
