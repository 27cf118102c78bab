"""The targets of Why and PRESET_FAST, and whether a job's figures meet them."""

from collections.abc import Iterator

from bench.cost.rows import FAST, METRICS
from bench.cost.scoring import SETS
from bench.pith_process import Json

MOST_PREDICT_CALLS = 20
MOST_EXTRA_WORDS = 0.5
LEAST_TIME_RATIO = 20
LEAST_TIME_RATIO_WITHOUT_VNNI = 14
MOST_POINTS_BEHIND = 1


def _at_most(what: str, value: float | None, limit: float, inputs: int) -> Json:
    met = None if value is None else value <= limit
    return {"target": f"{what}, at most {limit}", "value": value, "inputs": inputs, "met": met}


def _why(job: Json) -> Iterator[Json]:
    why = job["why"] or {}
    inputs = why.get("inputs", 0)
    yield _at_most("Why: Predict calls", why.get("predict_calls"), MOST_PREDICT_CALLS, inputs)
    for name in SETS:
        sizes = job["sizes"][name] if job["sizes"] else {}
        difference = sizes.get("difference") or {}
        target = _at_most(
            f"Why: words more than released in `{name}`",
            difference.get("mean"),
            MOST_EXTRA_WORDS,
            difference.get("inputs", 0),
        )
        # The mean cannot count these, and would reward a search that gives up on hard inputs.
        if missed := len(sizes.get("only_released", ())):
            target["caveat"] = f"Why found no set on {missed} more, where the released search did"
        yield target
    wrong = sum(why[name]["fails"] + why[name]["padded"] for name in SETS) if why else None
    yield _at_most("Why: sets that fail or have a spare member", wrong, 0, inputs)


def _fast(job: Json, has_vnni: bool) -> Iterator[Json]:
    against = job["explain"].get(FAST.name, {}).get("against_pls")
    inputs = against["sufficiency"]["inputs"] if against else 0
    least = LEAST_TIME_RATIO if has_vnni else LEAST_TIME_RATIO_WITHOUT_VNNI
    ratio = against["time_ratio"] if against and against["same_run"] else None
    yield {
        "target": f"PRESET_FAST: PLS's time over its own in one run, at least {least}",
        "value": ratio,
        "inputs": inputs,
        "met": None if ratio is None else ratio >= least,
    }
    for metric in METRICS:
        worse = 1 if metric == "sufficiency" else -1
        behind = worse * against[metric]["mean"] if against else None
        what = f"PRESET_FAST: points behind PLS in {metric}"
        yield _at_most(what, behind, MOST_POINTS_BEHIND, inputs)


def judge(job: Json, has_vnni: bool) -> list[Json]:
    """`met` is None where the rows behind a target have not been run."""
    return [*_why(job), *_fast(job, has_vnni)]
