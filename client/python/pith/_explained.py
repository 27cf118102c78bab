"""A reply of Explain, as a terminal and a notebook show it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from pith._text import NO_MATH, escaped, inert, marked
from pith._warnings import warning_lines
from pith.v1 import common_pb2, explain_pb2


@dataclass(frozen=True)
class Explained:
    """`response` has everything. The rest is for the commonest uses."""

    input: common_pb2.Input = field(repr=False)
    response: explain_pb2.ExplainResponse = field(repr=False)

    @property
    def label(self) -> str:
        """The one that was explained."""
        return self.response.target.label

    @property
    def probability(self) -> float:
        return self.response.target.probability

    @property
    def words(self) -> list[list[str]]:
        """The units of each of `response.explanations`."""
        return [[span.text for span in found.spans] for found in self.response.explanations]

    def __repr__(self) -> str:
        lines = [inert(line) for line in (self._headline(), *self._notes())]
        lines += ["  ".join(row) for row in self._rows(inert, "[{}]")]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        start = 'style="text-align: start"'
        rows = [
            f'<td colspan="4" {start}><bdi>{escaped(note)}</bdi></td>' for note in self._notes()
        ]
        for *described, text in self._rows(escaped, "<mark>{}</mark>"):
            cells = "".join(f"<td>{cell}</td>" for cell in described)
            rows.append(f"{cells}<td {start}><bdi>{text}</bdi></td>")
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        caption = f"<caption><bdi>{escaped(self._headline())}</bdi></caption>"
        return f"<table {NO_MATH}>{caption}{body}</table>"

    def _headline(self) -> str:
        probability = self.probability
        if self.response.settings.head != common_pb2.HEAD_REGRESSION:
            if probability >= 0.99995:
                return f"{self.label} >0.9999"
            if probability < 0.00005:
                return f"{self.label} <0.0001"
        return f"{self.label} {probability:z.4f}"

    def _notes(self) -> list[str]:
        """The warnings, and what stands in for a set with nothing to remove."""
        if not any(map(_has_nothing_to_remove, self.response.explanations)):
            return warning_lines(self.response.warnings)
        state, options = "is not the prediction", f"target_label={self.label!r}"
        if self.response.settings.HasField("threshold"):
            state = "is already under the threshold"
            options += f", threshold={self.response.settings.threshold:g}"
        return [
            *warning_lines(self.response.warnings, {"TARGET_NOT_PREDICTED"}),
            f"{self.label} {state}, so there is nothing to remove."
            f" To ask why not: why(text, {options})",
        ]

    def _rows(self, escape: Callable[[str], str], mark: str) -> list[list[str]]:
        """For each set: its metric, its size, its score, and the text with the set in `mark`."""

        def write(_: common_pb2.Span, part: str) -> str:
            return mark.format(escape(part))

        cut = self.response.truncation
        return [
            [*_describe(found), marked(self.input, cut, found.spans, escape, write)]
            for found in self.response.explanations
            if not _has_nothing_to_remove(found)
        ]


def _has_nothing_to_remove(found: explain_pb2.Explanation) -> bool:
    """Whether the empty set only does the job because the model did not give the label."""
    removes = found.metric == explain_pb2.METRIC_COMPREHENSIVENESS
    return removes and found.smallest.found and found.count == 0


def _describe(found: explain_pb2.Explanation) -> list[str]:
    metric = explain_pb2.Metric.Name(found.metric).removeprefix("METRIC_").lower()
    failed = found.HasField("smallest") and not found.smallest.found
    return [metric, "none found; closest" if failed else str(found.count), f"{found.score:+z.4f}"]
