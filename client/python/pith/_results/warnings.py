"""A reply's warnings, as a terminal and a notebook show them."""

from collections.abc import Collection, Iterable

from pith._results.text import escaped
from pith.v1 import common_pb2

# It would come with every answer of a model, so it goes in a notebook's small print alone.
_ABOUT_MODEL = "NOT_COUNTERFACTUALLY_TRAINED"


def warning_lines(
    warnings: Iterable[common_pb2.Warning], already_said: Collection[str] = ()
) -> list[str]:
    """One for each warning about this input whose reason is not in `already_said`. Not escaped."""
    return [
        f"Warning: {warning.message or warning.reason}"
        for warning in warnings
        if warning.reason != _ABOUT_MODEL and warning.reason not in already_said
    ]


def warning_html(line: str) -> str:
    """`line`, escaped, in a look that a reader does not skip."""
    style = "border-left: 4px solid rgb(235, 140, 20); padding-left: .6em"
    return f'<bdi style="{style}">{escaped(line)}</bdi>'


def small_print(warnings: Iterable[common_pb2.Warning]) -> list[str]:
    """The HTML of each warning about the model."""
    return [
        f'<bdi style="font-size: 85%; opacity: .75">Note: {escaped(warning.message)}</bdi>'
        for warning in warnings
        if warning.reason == _ABOUT_MODEL
    ]
