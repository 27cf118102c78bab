"""The results in a folder as Markdown tables, beside the published figures."""

import itertools
import json
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.markdown import Cells, table
from bench.pith_process import Json
from bench.reproduction import published

GROUPS = {"standard": "Standard", "ct": "CT"}
METRICS = {"sufficiency": "Suff ↓", "comprehensiveness": "Comp ↑"}
SIGNIFICANCE = 0.05


def _title(name: str) -> str:
    return name.partition("@")[0].replace("_", " ").title().replace("Lime", "LIME")


def _points(estimate: Json, digits: int) -> str:
    return f"{100 * estimate['mean']:.{digits}f} ({100 * estimate['half_width']:.{digits}f})"


def _test(comparison: Json, first: Json, second: Json) -> Json | None:
    """The test of one estimate against another of the same measure, if there is one."""
    for test in comparison["tests"]:
        sides = zip((test["first"], test["second"]), (first, second), strict=True)
        if all(test.get(key) == second.get(key) for key in ("measure", "removed")) and all(
            side.items() <= estimate.items() for side, estimate in sides
        ):
            return dict(test)
    return None


def _mark(test: Json | None) -> str:
    """Says whether the test's second side is significantly better than its first, or worse."""
    if test is None or test["p"] >= SIGNIFICANCE:
        return ""
    first_wins = (test["difference"] < 0) == (test["measure"] in ("sufficiency", "score_gap"))
    return " ▽" if first_wins else " ▲"


def _methods(name: str, comparison: Json) -> str:
    found = {(e["method"], e["measure"], e["group"]): e for e in comparison["estimates"]}
    methods = list(dict.fromkeys(method for method, _, _ in found))
    groups = list(dict.fromkeys(group for _, _, group in found))
    columns = list(itertools.product(METRICS, GROUPS))
    rows = []
    for method in methods:
        row: Cells = {"Method": _title(method)}
        for metric, group in itertools.product(METRICS, groups):
            estimate = found[method, metric, group]
            test = _test(comparison, found[methods[0], metric, group], estimate)
            row[f"{METRICS[metric]} {GROUPS[group]}"] = _points(estimate, 2) + _mark(test)
        tokens = [c["computed_tokens"] for c in comparison["costs"] if c["method"] == method]
        row["Tokens"] = f"{sum(tokens) / len(tokens):,.0f}"
        scores = published.SCORES.get(name, {}).get(method.partition("@")[0], ())
        paper = zip(columns, scores, strict=False)
        row["Published"] = " / ".join(f"{s:.2f}" for (_, group), s in paper if group in groups)
        rows.append(row)
    return table(rows)


def _by_recipe(comparison: Json, variant: str, column: Callable[[Json], str | None]) -> str:
    """Standard beside CT for each `variant`, in the columns that `column` gives a name."""
    rows: dict[str, Cells] = {}
    for estimate in comparison["estimates"]:
        if (title := column(estimate)) is not None:
            row = rows.setdefault(estimate[variant], {variant.title(): _title(estimate[variant])})
            # A group such as ct_slice_out has only its own function's row.
            group = GROUPS[estimate["group"].partition("_")[0]]
            test = _test(comparison, estimate | {"group": "standard"}, estimate)
            row[f"{group} {title}"] = _points(estimate, 1) + _mark(test)
    return table(rows.values())


def _by_share(comparison: Json, measure: str) -> str:
    def column(estimate: Json) -> str | None:
        return f"{estimate.get('removed', 0):.0%}" if estimate["measure"] == measure else None

    return _by_recipe(comparison, "replace", column)


def _agreement(results: Json) -> Iterator[str]:
    agreement = results["agreement"]
    if results["experiment"] == "methods":
        yield "Overlap of two seeds' explanations:"
        yield _by_recipe(agreement, "method", lambda e: e["measure"].removesuffix("_overlap"))
    else:
        yield from ("Two seeds give the same label:", _by_share(agreement, "same_label"))
        yield from ("Distance between two seeds' scores:", _by_share(agreement, "score_gap"))


def _sections(folder: Path) -> Iterator[str]:
    yield "Figures are in points, with 95% half-widths in brackets."
    yield "▽ is worse than the first method, or than Standard, at p < 0.05, and ▲ is better."
    yield (
        "Published figures are in the columns' order. They are for BERT-base, at budgets of up to "
        "4000, and on SST-2's shortest sentences."
    )
    for path in sorted(folder.glob("*/*/results.json")):
        results = json.loads(path.read_text(encoding="utf-8"))
        name, label = path.parts[-3:-1]
        for comparison in results["comparisons"]:
            yield f"## {name}, {label}: {comparison['name']}, {len(comparison['inputs'])} inputs"
            if results["experiment"] == "methods":
                yield _methods(name, comparison)
            else:
                yield from ("Change in a vote's accuracy:", _by_share(comparison, "vote_change"))
                yield from ("Change under one mask:", _by_share(comparison, "single_change"))
        if results.get("agreement"):
            yield from _agreement(results)
        yield from results["notes"]
        yield "Unmasked accuracy: " + ", ".join(
            f"{model['name']} {model['accuracy']:.1%}"
            for model in results["models"]
            if model["accuracy"] is not None
        )


def write(folder: Path) -> Path:
    path = folder / "summary.md"
    path.write_text("\n\n".join(_sections(folder)) + "\n", encoding="utf-8")
    return path
