"""The figures of results.json as Markdown."""

from collections.abc import Iterator

from bench.cost.rows import METRICS, PLS, ROWS
from bench.cost.scoring import SETS
from bench.markdown import Cells, table
from bench.pith_process import Json

VERDICTS = {True: "met", False: "**missed**", None: "not measured"}


def _number(value: float | None, digits: int = 1) -> str:
    return "–" if value is None else f"{value:,.{digits}f}"


def _interval(difference: Json | None) -> str:
    if difference is None:
        return "–"
    mean, half = difference["mean"], difference["half_width"]
    return f"{mean:+.2f}" + ("" if half is None else f" ({mean - half:+.2f}, {mean + half:+.2f})")


def _why_cost(why: Json) -> Cells:
    return {
        "Inputs": why["inputs"],
        "ms": _number(why["milliseconds"], 0),
        "Predict calls": _number(why["predict_calls"]),
        "Worst": _number(why["worst_predict_calls"]),
        "Rounds": _number(why["rounds"]),
        "`enough` words": f"{_number(why['enough']['size'], 2)} ({why['enough']['empty']} empty)",
        "`flip` words": f"{_number(why['flip']['size'], 2)} ({why['flip']['found']} found)",
        "Sets that fail": sum(why[name]["fails"] for name in SETS),
        "With a spare member": sum(why[name]["padded"] for name in SETS),
    }


def _sizes(job: Json, name: str) -> Cells:
    sizes = job["sizes"][name]
    return {
        "Job": job["title"],
        "Set": f"`{name}`",
        "Inputs": sizes["inputs"],
        "Below the threshold": sizes["below_threshold"],
        "Released set fails": sizes["other_decision"],
        "Why found": sizes["why_found"],
        "Released found": sizes["released_found"],
        "Both": sizes["difference"]["inputs"] if sizes["difference"] else 0,
        "Why's words": _number(sizes["why_size"], 2),
        "Released words": _number(sizes["released_size"], 2),
        "Difference": _interval(sizes["difference"]),
        "Sizes, only Why": ", ".join(map(str, sizes["only_why"])) or "–",
        "Sizes, only released": ", ".join(map(str, sizes["only_released"])) or "–",
    }


def _why(results: Json) -> Iterator[str]:
    jobs = results["jobs"].values()
    if rows := [{"Job": job["title"], **_why_cost(job["why"])} for job in jobs if job["why"]]:
        yield "## Why"
        yield table(rows)
        yield "The last two columns count the sets that a check through Score found fault with."
    if rows := [_sizes(job, name) for job in jobs if job["sizes"] for name in SETS]:
        yield "## Why's sets beside the released GOAL_SMALLEST at 1000"
        yield table(rows)
        yield (
            "Words are means over the inputs where both found a set. The released sufficiency goal "
            "only limits a fall in probability, which is not always Why's task. So two kinds of "
            "input are counted and then left out: those whose single logit fell below the "
            "threshold, and those where the released set fails to keep the decision."
        )
    if not results["released"]:
        yield "The released GOAL_SMALLEST is left out: --released was not given."
    elif costs := [
        f"{_number(job['smallest']['predict_calls'], 0)} on {job['title']}"
        for job in jobs
        if job["smallest"]
    ]:
        yield f"The released GOAL_SMALLEST's cost in Predict calls: {', '.join(costs)}."


def _lengths(lengths: list[Json]) -> Iterator[str]:
    if not lengths:
        return
    yield "## Why by length"
    yield table(
        {
            "Words": each["words"],
            "Units read": _number(each["units"], 0),
            "Tokens read": _number(each["tokens"], 0),
            **_why_cost(each),
        }
        for each in lengths
    )
    yield "Each text is reviews of one label, joined. Punctuation is a unit but not a word."
    for each in (each for each in lengths if each["windowed"]):
        yield (
            f"At {each['words']} words, {each['windowed']} of {each['inputs']} texts exceed the "
            "model's limit and are read in windows: Predict and Why classify every window, and Why "
            "explains the most decisive one."
        )


def _explain_row(name: str, row: Json) -> Cells:
    cells: Cells = {
        "Row": ROWS[name].title,
        "Inputs": row["inputs"],
        "Suff ↓": _number(row["sufficiency"], 2),
        "Comp ↑": _number(row["comprehensiveness"], 2),
        "ms": _number(row["milliseconds"], 0),
        "Predict calls": _number(row["predict_calls"]),
    }
    against = row["against_pls"]
    if against and name != PLS.name:
        mark = "" if against["same_run"] else " †"
        cells["PLS's time over its"] = _number(against["time_ratio"]) + mark
        for metric in METRICS:
            cells[f"{metric[:4].title()} less PLS's"] = _interval(against[metric])
    return cells


def _explain(results: Json) -> Iterator[str]:
    jobs = [job for job in results["jobs"].values() if job["explain"]]
    for job in jobs:
        yield f"## Explain: {job['title']}"
        predict = _number(job["predict_milliseconds"])
        yield f"{job['model']}. Predict: {predict} ms. Draft: {job['draft_kernels'] or 'none'}."
        yield table(_explain_row(name, row) for name, row in job["explain"].items())
    if jobs:
        yield (
            "Each row is one call for both metrics. Scores are in points, the mean over the four "
            "default levels, as Score rates the sets. PLS is Parallel Local Search at 1000. "
            "† marks a row from another run than PLS's: its time is scaled by those of the Predict "
            "calls beside each. shap's time includes the server's for its masks, which go through "
            "Score. Captum runs on transformers. Both give one ranking for the two metrics."
        )


def _targets(results: Json) -> Iterator[str]:
    yield "## Targets"
    yield table(
        {
            "Job": job["title"],
            "Target": target["target"],
            "Measured": _number(target["value"], 0 if isinstance(target["value"], int) else 2),
            "Inputs": target["inputs"],
            "Verdict": VERDICTS[target["met"]]
            + (f"; {target['caveat']}" if "caveat" in target else ""),
        }
        for job in results["jobs"].values()
        for target in job["targets"]
    )


def markdown(results: Json) -> str:
    opening = (
        f"Processor time on one thread of {results['processor']}, on the first inputs of "
        f"{results['split']}, with word units and Attention Mask. Brackets after a difference hold "
        "its paired 95% interval."
    )
    sections = [*_why(results), *_lengths(results["lengths"]), *_explain(results)]
    return "\n\n".join([opening, *sections, *_targets(results)]) + "\n"
