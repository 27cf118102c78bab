"""The floating-point operations that an explanation needs: two for each multiply-add of a matrix
product, and none for anything else."""

from dataclasses import dataclass
from typing import Any, Self

from bench.local_search import make_cells
from bench.profiles import SUFFICIENCY, Point

SPECIAL_TOKENS = 2


@dataclass(frozen=True)
class Shape:
    layers: int
    width: int
    inner_width: int
    labels: int

    @classmethod
    def from_config(cls, config: Any) -> Self:
        inner = config.hidden_dim if config.model_type == "distilbert" else config.intermediate_size
        return cls(config.num_hidden_layers, config.hidden_size, inner, config.num_labels)


@dataclass(frozen=True)
class Operations:
    kept: float  # Every layer on every kept token.
    strict: float  # Less the repeats in the first layer, and what the head never reads of the last.


def _mean_row_length(point: Point) -> float:
    """The length of the row that a computed token lies in, on average."""
    rows = [(1, point.tokens + SPECIAL_TOKENS)]
    for cell, size in zip(make_cells(point), point.sizes(), strict=True):
        kept = size if point.metric == SUFFICIENCY else point.tokens - size
        rows.append((cell.evaluations, kept + SPECIAL_TOKENS))
    return sum(count * length**2 for count, length in rows) / sum(
        count * length for count, length in rows
    )


def count_operations(shape: Shape, point: Point, passes: float, tokens: float) -> Operations:
    """`passes` and `tokens` are the server's counts: only the latter includes the whole input."""
    rows = passes + 1
    projection = 2 * shape.width**2
    feed_forward = 4 * shape.width * shape.inner_width
    attention = 4 * shape.width  # For one query and one key.
    layer = tokens * (4 * projection + feed_forward + attention * _mean_row_length(point))
    head = rows * (projection + 2 * shape.width * shape.labels)
    kept = shape.layers * layer + head

    repeats = (tokens - point.tokens - SPECIAL_TOKENS) * 3 * projection
    last_layer = tokens * (2 * projection + attention) + rows * (2 * projection + feed_forward)
    return Operations(kept, kept - repeats - layer + last_layer)
