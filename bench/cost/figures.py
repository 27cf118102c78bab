"""Turns a job's journal entries into the figures of results.json."""

import math
import statistics
from collections.abc import Iterable, Sequence

from scipy.special import stdtrit

from bench.cost.measure import Entries
from bench.cost.rows import FAST, METRICS, PLS, ROWS, SMALLEST, WHY
from bench.cost.scoring import SETS
from bench.pith_process import Json


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return statistics.fmean(listed) if listed else None


def paired(differences: Sequence[float]) -> Json | None:
    """Their mean, and the half-width of its 95% interval by Student's t."""
    count = len(differences)
    if count == 0:
        return None
    half_width = None
    if count > 1:
        error = statistics.stdev(differences) / math.sqrt(count)
        half_width = float(stdtrit(count - 1, 0.975)) * error
    return {"inputs": count, "mean": statistics.fmean(differences), "half_width": half_width}


def _predict_calls(entry: Json) -> float:
    ratio: float = entry["seconds"] / entry["predict_seconds"]
    return ratio


def _predict_seconds(entries: Entries) -> float:
    """An input's unit of time: Predict's beside PRESET_FAST, or else beside its first row."""
    seconds: float = entries.get(FAST.name, next(iter(entries.values())))["predict_seconds"]
    return seconds


def _seconds(entries: Entries, name: str) -> float:
    """A row's time. One from another visit is scaled by the two visits' times for Predict."""
    return _predict_calls(entries[name]) * _predict_seconds(entries)


def _cost(inputs: Sequence[Entries], name: str) -> Json:
    calls = [_predict_calls(entries[name]) for entries in inputs]
    return {
        "inputs": len(inputs),
        "milliseconds": _mean(1000 * _seconds(entries, name) for entries in inputs),
        "predict_calls": _mean(calls),
        "worst_predict_calls": max(calls),
    }


def _against_pls(inputs: Sequence[Entries], name: str) -> Json | None:
    both = [entries for entries in inputs if PLS.name in entries]
    if not both:
        return None
    own, pls = (sum(_seconds(entries, row) for entries in both) for row in (name, PLS.name))
    return {
        "time_ratio": pls / own,
        "same_run": all(e[name]["visit"] == e[PLS.name]["visit"] for e in both),
        **{
            metric: paired(
                [e[name]["points"][metric] - e[PLS.name]["points"][metric] for e in both]
            )
            for metric in METRICS
        },
    }


def _explain(inputs: Sequence[Entries], name: str) -> Json:
    return {
        **_cost(inputs, name),
        **{metric: _mean(e[name]["points"][metric] for e in inputs) for metric in METRICS},
        "against_pls": _against_pls(inputs, name),
    }


def _why_sets(inputs: Sequence[Entries], name: str) -> Json:
    found = [sets[name] for e in inputs if name in (sets := e[WHY.name]["sets"])]
    return {
        "found": len(found),
        "size": _mean(each["size"] for each in found),
        "empty": sum(each["size"] == 0 for each in found),
        "fails": sum(each["fails"] for each in found),
        "padded": sum(each["padded"] for each in found),
    }


def why(inputs: Sequence[Entries]) -> Json | None:
    """Why's cost and sets, on those of `inputs` that have it."""
    inputs = [entries for entries in inputs if WHY.name in entries]
    if not inputs:
        return None
    replies = [entries[WHY.name]["reply"] for entries in inputs]
    return {
        **_cost(inputs, WHY.name),
        "rounds": _mean(reply["usage"]["rounds"] for reply in replies),
        "units": _mean(reply["usage"]["units"] for reply in replies),
        "tokens": _mean(reply["usage"]["inputTokens"] for reply in replies),
        "windowed": sum("windows" in reply for reply in replies),
        **{name: _why_sets(inputs, name) for name in SETS},
    }


def _sizes(inputs: Sequence[Entries], name: str) -> Json:
    """Why's sets of one kind beside the released ones, where the two had the same task."""
    below_threshold = other_decision = 0
    pairs = []
    for entries in inputs:
        own, released = (entries[row.name]["sets"].get(name) for row in (WHY, SMALLEST))
        # The released sufficiency goal only limits a fall in probability. Below the threshold that
        # is the wrong direction, and just above it the decision can be lost within the tolerance.
        if name == "enough" and not entries[WHY.name]["reply"]["target"]["selected"]:
            below_threshold += 1
        elif released and released["fails"]:
            other_decision += 1
        else:
            pairs.append((own and own["size"], released and released["size"]))
    both = [pair for pair in pairs if None not in pair]
    return {
        "inputs": len(inputs),
        "below_threshold": below_threshold,
        "other_decision": other_decision,
        "why_found": sum(own is not None for own, _ in pairs),
        "released_found": sum(released is not None for _, released in pairs),
        "why_size": _mean(own for own, _ in both),
        "released_size": _mean(released for _, released in both),
        "difference": paired([own - released for own, released in both]),
        "only_why": sorted(a for a, b in pairs if a is not None and b is None),
        "only_released": sorted(b for a, b in pairs if b is not None and a is None),
    }


def job(inputs: Sequence[Entries]) -> Json:
    """A row counts on the inputs that have it, and a comparison on those that have both rows."""
    having = {name: [entries for entries in inputs if name in entries] for name in ROWS}
    smallest = having[SMALLEST.name]
    both = [entries for entries in smallest if WHY.name in entries]
    return {
        "inputs": len(inputs),
        "predict_milliseconds": _mean(1000 * _predict_seconds(e) for e in inputs if e),
        "why": why(inputs),
        "smallest": _cost(smallest, SMALLEST.name) if smallest else None,
        "sizes": {name: _sizes(both, name) for name in SETS} if both else None,
        "explain": {
            name: _explain(having[name], name)
            for name, row in ROWS.items()
            if row.curve and having[name]
        },
    }
