"""Turns the results of `pith evaluate methods` into tables."""

from bench.markdown import Cells, table
from bench.pith_process import Json

METRICS = {"sufficiency": "Suff ↓", "comprehensiveness": "Comp ↑"}


def means(results: dict[str, Json]) -> str:
    """`results` has one run for each data set."""
    rows: dict[str, Cells] = {}
    for name, result in results.items():
        for estimate in result["comparisons"][0]["estimates"]:
            if estimate["measure"] in METRICS:
                row = rows.setdefault(estimate["method"], {"Method": estimate["method"]})
                row[f"{name} {METRICS[estimate['measure']]}"] = f"{100 * estimate['mean']:.2f}"
    return table(rows.values())


def leads(results: dict[str, Json]) -> str:
    """By how many points each run's first method is better than the others."""
    rows: dict[str, Cells] = {}
    for name, result in results.items():
        for test in result["comparisons"][0]["tests"]:
            if test["measure"] not in METRICS:
                continue
            scale = -100 if test["measure"] == "sufficiency" else 100
            low, high = sorted((scale * test["low"], scale * test["high"]))
            other = test["second"]["method"]
            row = rows.setdefault(other, {f"{test['first']['method']} against": other})
            row[f"{name} {METRICS[test['measure']][:4]}"] = (
                f"{scale * test['difference']:+.2f} ({low:+.2f}, {high:+.2f})"
            )
    return table(rows.values())
