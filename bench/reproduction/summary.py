"""The results in a folder as Markdown tables, beside the published figures."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path

from bench.markdown import Cells, table
from bench.pith_process import Json
from bench.reproduction import published

GROUPS = {"standard": "Standard", "ct": "CT"}
METRICS = {"sufficiency": "Suff ↓", "comprehensiveness": "Comp ↑"}
COLUMNS = list(itertools.product(METRICS, GROUPS))
DEFAULT_METHOD = "parallel_local_search"
SIGNIFICANCE = 0.05


def _title(name: str) -> str:
    return "LIME" if name == "lime" else name.replace("_", " ").title()


def _points(estimate: Json, digits: int) -> str:
    return f"{100 * estimate['mean']:.{digits}f} ({100 * estimate['half_width']:.{digits}f})"


def _verdict(comparison: Json, estimate: Json) -> str:
    """Marks a score that differs significantly from the default method's."""
    sides = [
        {"group": estimate["group"], "method": m} for m in (DEFAULT_METHOD, estimate["method"])
    ]
    for test in comparison["tests"]:
        if [test["first"], test["second"]] == sides and test["measure"] == estimate["measure"]:
            default_wins = (test["difference"] < 0) == (test["measure"] == "sufficiency")
            if test["p"] < SIGNIFICANCE:
                return " ▽" if default_wins else " ▲"
    return ""


def _methods(name: str, comparison: Json) -> str:
    found = {(e["method"], e["measure"], e["group"]): e for e in comparison["estimates"]}
    rows = []
    for method in dict.fromkeys(method for method, _, _ in found):
        row: Cells = {"Method": _title(method)}
        for metric, group in COLUMNS:
            estimate = found[method, metric, group]
            cell = _points(estimate, 2) + _verdict(comparison, estimate)
            row[f"{METRICS[metric]} {GROUPS[group]}"] = cell
        paper = published.SCORES.get(name, {}).get(method, ())
        rows.append(row | {"Published": " / ".join(f"{score:.2f}" for score in paper)})
    return table(rows)


def _robustness(comparison: Json) -> str:
    rows: dict[str, Cells] = {}
    for estimate in comparison["estimates"]:
        if estimate["measure"] == "vote_change":
            row = rows.setdefault(estimate["replace"], {"Function": _title(estimate["replace"])})
            # A group such as ct_slice_out has only its own function's row.
            group = GROUPS[estimate["group"].partition("_")[0]]
            row[f"{group} {estimate['removed']:.0%}"] = _points(estimate, 1)
    return table(rows.values())


def _sections(folder: Path) -> Iterator[str]:
    yield "Figures are in points, with 95% half-widths in brackets."
    yield "▽ is worse than Parallel Local Search at p < 0.05, and ▲ is better."
    yield (
        "Published figures are in the columns' order. They are for BERT-base, at budgets of up to "
        "4000, and on SST-2's shortest sentences."
    )
    for path in sorted(folder.glob("*/*/results.json")):
        results = json.loads(path.read_text(encoding="utf-8"))
        name, label = path.parts[-3:-1]
        for comparison in results["comparisons"]:
            yield f"## {name}, {label}: {comparison['name']}, {len(comparison['inputs'])} inputs"
            is_methods = results["experiment"] == "methods"
            yield _methods(name, comparison) if is_methods else _robustness(comparison)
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
