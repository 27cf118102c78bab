"""The texts of a batch."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from pith._data.records import Fields, Record, from_memory, is_frame

# Texts, pairs or mappings; or a pandas Series or DataFrame.
Inputs = Iterable[str | tuple[str, str] | Mapping[str, Any]]

_FIELDS = Fields({"text": "text", "text_pair": "text_pair"}, required=("text",))


def is_missing(value: Any) -> bool:
    is_nan = isinstance(value, float) and math.isnan(value)
    return value is None or is_nan or type(value).__name__ == "NAType"


def texts_of(record: Record) -> tuple[str, str]:
    """One that is missing is empty, which the server refuses for the first."""
    texts = []
    for field in _FIELDS.names:
        text = "" if is_missing(value := record.values.get(field)) else value
        if not isinstance(text, str):
            raise TypeError(f"The {field} of {record.place} is {text!r:.80}, not a str.")
        try:
            text.encode()
        except UnicodeEncodeError:
            raise ValueError(
                f"The {field} of {record.place} has half of a surrogate pair, as when an emoji is "
                "cut in two. Remove it."
            ) from None
        texts.append(text)
    return texts[0], texts[1]


def read_inputs(inputs: Any) -> tuple[list[tuple[str, str]], Any]:
    """Each text with its pair, and the index that pandas had for them, or None."""
    is_pandas = is_frame(inputs) or hasattr(inputs, "iloc")
    texts = [texts_of(record) for record in from_memory(inputs, _FIELDS)]
    return texts, inputs.index if is_pandas else None
