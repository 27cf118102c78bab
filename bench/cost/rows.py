"""What is measured on each input."""

import enum
from dataclasses import dataclass, field

from bench.pith_process import Json

MASKING = {"unit": "UNIT_WORD", "replace": "REPLACE_ATTENTION_MASK"}
METRICS = {"sufficiency": "METRIC_SUFFICIENCY", "comprehensiveness": "METRIC_COMPREHENSIVENESS"}
FRACTIONS = (0.05, 0.1, 0.2, 0.5)


class Runner(enum.Enum):
    """What runs a row, and so how long the journal's entry for it holds."""

    # The build under test. Each new build measures the row again.
    BUILD = enum.auto()
    # The same, for a method that its paper fixes. An earlier build's entry is kept.
    ANY_BUILD = enum.auto()
    # The server of --released.
    RELEASED = enum.auto()
    # The Python packages of these names.
    SHAP = enum.auto()
    CAPTUM = enum.auto()


TOOLS = (Runner.SHAP, Runner.CAPTUM)


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    # Its line in the plot. Rows that do not give a set for each level have none.
    curve: str | None
    # The request, less the input and MASKING; or a tool's settings.
    options: Json = field(default_factory=dict)
    runner: Runner = Runner.BUILD
    call: str = "Explain"


def _levels(**options: object) -> Json:
    return {"metrics": list(METRICS.values()), "fractions": list(FRACTIONS), **options}


def _published(curve: str, method: str, budget: int) -> Row:
    options = _levels(method=f"METHOD_{method}", budgetPerMetric=budget)
    return Row(f"{curve.lower()}{budget}", f"{curve}, {budget}", curve, options, Runner.ANY_BUILD)


WHY = Row("why", "Why", None, call="Why")
SMALLEST = Row(
    "smallest",
    "Released GOAL_SMALLEST, 1000",
    None,
    {"metrics": list(METRICS.values()), "goal": "GOAL_SMALLEST", "budgetPerMetric": 1000},
    Runner.RELEASED,
)
FAST = Row("fast", "PRESET_FAST", "PRESET_FAST", _levels(preset="PRESET_FAST"))
PLS = _published("PLS", "PARALLEL_LOCAL_SEARCH", 1000)

ROWS = {
    row.name: row
    for row in (
        WHY,
        FAST,
        Row(
            "fast_exact",
            "PRESET_FAST, no draft",
            "PRESET_FAST, no draft",
            _levels(preset="PRESET_FAST", draft=False),
        ),
        Row("faded", "Faded gradient", "Faded gradient", _levels(method="METHOD_FADED_GRADIENT")),
        PLS,
        *(_published("PLS", "PARALLEL_LOCAL_SEARCH", budget) for budget in (200, 50)),
        *(_published("LIME", "LIME", budget) for budget in (1000, 200)),
        # Each tool's own default.
        Row("shap", "shap Partition, 500", "shap Partition", {"evaluations": 500}, Runner.SHAP),
        Row("captum", "Captum IG, 50 steps", "Captum IG", {"steps": 50}, Runner.CAPTUM),
        SMALLEST,
    )
}
