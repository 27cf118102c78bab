"""The forms that other libraries take. They are imported only when asked for."""

import importlib
from collections.abc import Sequence
from typing import Any

from pith.v1.common_pb2 import Input, Span

_BETWEEN_PAIR = " ‖ "


def needed(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        error.add_note(f"Install it with: pip install {module}")
        raise


def pieces(
    source: Input, units: Sequence[Span], importances: Sequence[float]
) -> tuple[list[str], list[float]]:
    """The whole input in pieces, with their values. What is in no unit has the value 0."""
    texts: list[str] = []
    values: list[float] = []

    def add_between(text: str) -> None:
        if text.isspace() and texts:
            texts[-1] += text
        elif text:
            texts.append(text)
            values.append(0.0)

    for segment, text in enumerate((source.text, source.text_pair)):
        if segment and text:
            add_between(_BETWEEN_PAIR)
        done = 0
        for unit, importance in zip(units, importances, strict=True):
            if unit.segment == segment:
                add_between(text[done : unit.start])
                texts.append(text[max(done, unit.start) : unit.end])
                values.append(importance)
                done = max(done, unit.end)
        add_between(text[done:])
    return texts, values


def to_shap(texts: Sequence[str], values: Sequence[float]) -> Any:
    shap, numpy = needed("shap"), needed("numpy")
    return shap.Explanation(
        values=numpy.array(values),
        base_values=0.0,
        data=numpy.array(texts, dtype=object),
        feature_names=[text.strip() for text in texts],
    )


def all_to_shap(each: Sequence[tuple[list[str], list[float]]]) -> Any:
    """As shap's own explainers hold texts of different lengths."""
    shap, numpy = needed("shap"), needed("numpy")
    ragged = numpy.empty(len(each), dtype=object)
    for row, (_, values) in enumerate(each):
        ragged[row] = numpy.array(values)
    return shap.Explanation(
        values=ragged,
        base_values=numpy.zeros(len(each)),
        data=tuple(numpy.array(texts, dtype=object) for texts, _ in each),
        feature_names=[[text.strip() for text in texts] for texts, _ in each],
    )
