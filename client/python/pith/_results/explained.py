"""A reply of Explain, as a terminal and a notebook show it."""

from collections.abc import Callable, Sequence
from typing import Any

from pith._results import exports
from pith._results.result import Result
from pith._results.text import NO_MATH, escaped, inert, marked
from pith._results.warnings import small_print, warning_html, warning_lines
from pith.v1 import common_pb2, explain_pb2


class Explained(Result[explain_pb2.ExplainResponse]):
    """`response` has everything. The rest is for the commonest uses."""

    @property
    def words(self) -> list[list[str]]:
        """The units of each of `response.explanations`."""
        return [[span.text for span in found.spans] for found in self.response.explanations]

    def to_dataframe(self) -> Any:
        """A row for each set."""
        return exports.needed("pandas").DataFrame(self._sets())

    def _summary(self) -> list[dict[str, Any]]:
        return [self._about_input() | row for row in self._sets()]

    def _sets(self) -> list[dict[str, Any]]:
        return [
            {
                "metric": _metric_of(found),
                "fraction": found.fraction,
                "count": found.count,
                "words": words,
                "score": found.score,
                "weight_of_evidence": found.weight_of_evidence,
                "optimal": found.optimal,
            }
            for found, words in zip(self.response.explanations, self.words, strict=True)
        ]

    def _importances(self) -> Sequence[float]:
        if not self.response.saliences:
            raise ValueError(
                "This method finds sets, and gives no importances. Use why(), preset='fast', or a "
                "salience method such as 'lime'."
            )
        return self.response.saliences[0].importances

    def __repr__(self) -> str:
        lines = [inert(line) for line in (self._headline(), *self._notes())]
        lines += ["  ".join(row) for row in self._rows(inert, "[{}]")]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        start = 'style="text-align: start"'
        wide = f'<td colspan="4" {start}>{{}}</td>'
        rows = [wide.format(warning_html(note)) for note in self._notes()]
        for *described, text in self._rows(escaped, "<mark>{}</mark>"):
            cells = "".join(f"<td>{cell}</td>" for cell in described)
            rows.append(f"{cells}<td {start}><bdi>{text}</bdi></td>")
        rows += map(wide.format, small_print(self.response.warnings))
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
        """The warnings and, for smallest sets of a label that was not given, what to ask."""
        response, settings = self.response, self.response.settings
        if not self._is_target_unassigned() or not any(
            found.HasField("smallest") for found in response.explanations
        ):
            return warning_lines(response.warnings)
        state, options = "is not the prediction", f"target_label={self.label!r}"
        if settings.HasField("threshold") or settings.head == common_pb2.HEAD_SIGMOID:
            state = "is below the threshold"
        if settings.HasField("threshold"):
            options += f", threshold={settings.threshold:g}"
        if verbs := [
            "keep" if found.metric == explain_pb2.METRIC_SUFFICIENCY else "remove"
            for found in filter(self._is_vacuous, response.explanations)
        ]:
            state += f", so there is nothing to {' or '.join(verbs)}"
        return [
            *warning_lines(response.warnings, {"TARGET_NOT_PREDICTED"}),
            f"{self.label} {state}. To ask why not: why(text, {options})",
        ]

    def _is_target_unassigned(self) -> bool:
        settings = self.response.settings
        undecided = (common_pb2.HEAD_REGRESSION, common_pb2.HEAD_LIKELIHOOD)
        decides = settings.head not in undecided or settings.HasField("threshold")
        return decides and not self.response.target.selected

    def _is_vacuous(self, found: explain_pb2.Explanation) -> bool:
        """Whether a smallest set is empty only because the model did not give the label."""
        return found.smallest.found and found.count == 0 and self._is_target_unassigned()

    def _rows(self, escape: Callable[[str], str], mark: str) -> list[list[str]]:
        """For each set: its metric, its size, its score, and the text with the set in `mark`."""

        def write(_: common_pb2.Span, part: str) -> str:
            return mark.format(escape(part))

        cut = self.response.truncation
        return [
            [
                *_describe(found, self.response.settings.head),
                marked(self.input, cut, found.spans, escape, write),
            ]
            for found in self.response.explanations
            if not self._is_vacuous(found)
        ]


def _metric_of(found: explain_pb2.Explanation) -> str:
    return explain_pb2.Metric.Name(found.metric).removeprefix("METRIC_").lower()


def _describe(found: explain_pb2.Explanation, head: int) -> list[str]:
    metric = _metric_of(found)
    failed = found.HasField("smallest") and not found.smallest.found
    # A text's likelihood is often too small to move visibly.
    score = found.weight_of_evidence if head == common_pb2.HEAD_LIKELIHOOD else found.score
    return [metric, "none found; closest" if failed else str(found.count), f"{score:+z.4f}"]
