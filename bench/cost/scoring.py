"""Rates answers through Score, so that no figure rests on what a search says of itself."""

import statistics

from bench.cost.rows import FRACTIONS, MASKING, METRICS
from bench.cost.server import Server
from bench.pith_process import Json

# The default of WhyRequest.tolerance and ExplainRequest.tolerance.
TOLERANCE = 0.05
# The threshold of a sigmoid head.
THRESHOLD = 0.5
# Batch mates change rounding, so a set this close to a limit, in probability, counts as neither
# passing nor failing.
ROUNDING = 1e-4
# The metric whose masks each of Why's sets is judged by.
SETS = {"enough": "sufficiency", "flip": "comprehensiveness"}


def score(server: Server, given: Json, metric: str, candidates: list[Json]) -> Json:
    request = {"input": given, "metrics": [METRICS[metric]], "explanations": candidates}
    return server.call("Score", MASKING | request)


def _points(server: Server, given: Json, metric: str, candidates: list[Json]) -> float:
    scores = score(server, given, metric, candidates)["scores"]
    return 100 * statistics.fmean(each[metric] for each in scores)


def rate_sets(server: Server, given: Json, reply: Json) -> dict[str, float]:
    """Each metric's mean over the levels of an ExplainResponse, in points."""
    rated = {}
    for metric, value in METRICS.items():
        sets = [{"spans": e["spans"]} for e in reply["explanations"] if e["metric"] == value]
        rated[metric] = _points(server, given, metric, sets)
    return rated


def rate_importances(server: Server, given: Json, importances: list[float]) -> dict[str, float]:
    levels = [{"importances": importances, "fraction": fraction} for fraction in FRACTIONS]
    return {metric: _points(server, given, metric, levels) for metric in METRICS}


def margin(name: str, reply: Json, masked: Json) -> float:
    """Above zero if `masked`, a Prediction, is what the set `name` must bring about."""
    target = reply["target"]
    others = [each["probability"] for each in masked["classes"]]
    probability: float = others.pop(target["index"])
    side = 1 if target["selected"] else -1
    limit: float = THRESHOLD if reply["settings"]["head"] == "HEAD_SIGMOID" else max(others)
    lead = side * (probability - limit)
    if name == "flip":
        return -lead
    whole: float = target["probability"]
    return min(lead, TOLERANCE + side * (probability - whole))


def _margins(server: Server, given: Json, name: str, sets: list[list[Json]]) -> list[float]:
    reply = score(server, given, SETS[name], [{"spans": spans} for spans in sets])
    masked = "kept" if name == "enough" else "removed"
    return [margin(name, reply, each[masked]) for each in reply["scores"]]


def check_why(server: Server, given: Json, reply: Json) -> Json:
    """For each set that was found: its size, whether it fails, and whether a member is spare."""
    if "windows" in reply:
        given = given | {"windows": {"index": reply["windows"]["chosen"]}}
    checked = {}
    for name in (name for name in SETS if reply.get(name, {}).get("found")):
        spans = reply[name]["spans"]
        less_one = [spans[:index] + spans[index + 1 :] for index in range(len(spans))]
        whole, *smaller = _margins(server, given, name, [spans, *less_one])
        checked[name] = {
            "size": len(spans),
            "fails": whole < -ROUNDING,
            "padded": any(each > ROUNDING for each in smaller),
        }
    return checked


def check_smallest(server: Server, given: Json, reply: Json) -> Json:
    """For each set that GOAL_SMALLEST found: its size, and whether it fails by Why's rules."""
    checked = {}
    for name, metric in SETS.items():
        [found] = (each for each in reply["explanations"] if each["metric"] == METRICS[metric])
        if found["smallest"]["found"]:
            [whole] = _margins(server, given, name, [found["spans"]])
            checked[name] = {"size": len(found["spans"]), "fails": whole < -ROUNDING}
    return checked
