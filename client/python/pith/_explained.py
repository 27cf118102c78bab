"""A reply of Explain, as a terminal and a notebook show it."""

import html
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from pith.v1 import common_pb2, explain_pb2

_DIRECTION_CHANGES = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def _inert(text: str) -> str:
    """On one line, with no character that a terminal or a browser would act on."""
    return "".join(
        " "
        if char in "\t\n\r"
        else ascii(char)[1:-1]
        if unicodedata.category(char) == "Cc" or char in _DIRECTION_CHANGES
        else char
        for char in text
    )


def _escaped(text: str) -> str:
    return html.escape(_inert(text))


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
        lines = [_inert(self._headline())]
        for found in self.response.explanations:
            text = self._marked(found.spans, _inert, lambda part: f"[{part}]")
            lines.append(f"{'  '.join(_describe(found))}  {text}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        rows = []
        for found in self.response.explanations:
            text = self._marked(found.spans, _escaped, lambda part: f"<mark>{part}</mark>")
            cells = "".join(f"<td>{cell}</td>" for cell in _describe(found))
            rows.append(f'<tr>{cells}<td style="text-align: start"><bdi>{text}</bdi></td></tr>')
        # The classes keep Jupyter from reading dollar signs as mathematics.
        return (
            '<table class="tex2jax_ignore mathjax_ignore">'
            f"<caption><bdi>{_escaped(self._headline())}</bdi></caption>{''.join(rows)}</table>"
        )

    def _headline(self) -> str:
        return f"{self.label} {self.probability:.4f}"

    def _marked(
        self,
        spans: Sequence[common_pb2.Span],
        escape: Callable[[str], str],
        mark: Callable[[str], str],
    ) -> str:
        """The text that the model read, with `spans` marked."""

        def pieces(segment: int, text: str) -> Iterator[str]:
            chosen = [(span, True) for span in spans]
            dropped = [(span, False) for span in self.response.truncation.dropped]
            done = 0
            for span, is_chosen in sorted(chosen + dropped, key=lambda pair: pair[0].start):
                if span.segment == segment:
                    yield escape(text[done : span.start])
                    yield mark(escape(text[span.start : span.end])) if is_chosen else " … "
                    done = span.end
            yield escape(text[done:])

        segments = enumerate((self.input.text, self.input.text_pair))
        return " ‖ ".join("".join(pieces(index, text)) for index, text in segments if text)


def _describe(found: explain_pb2.Explanation) -> list[str]:
    metric = explain_pb2.Metric.Name(found.metric).removeprefix("METRIC_").lower()
    failed = found.HasField("smallest") and not found.smallest.found
    return [metric, "none found; closest" if failed else str(found.count), f"{found.score:+.4f}"]
