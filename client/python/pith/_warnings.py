from collections.abc import Collection, Iterable

from pith.v1 import common_pb2


def warning_lines(
    warnings: Iterable[common_pb2.Warning], already_said: Collection[str] = ()
) -> list[str]:
    """One for each warning whose reason is not in `already_said`. They are not escaped."""
    return [
        # This one is about the model, not about the answer at hand.
        ("Note: " if warning.reason == "NOT_COUNTERFACTUALLY_TRAINED" else "Warning: ")
        + (warning.message or warning.reason)
        for warning in warnings
        if warning.reason not in already_said
    ]
