"""The caller's text, made safe to show, with parts of it marked or quoted."""

import html
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence

from pith.v1.common_pb2 import UNIT_SENTENCE, Input, Span, Truncation

# The classes keep Jupyter from reading dollar signs as mathematics.
NO_MATH = 'class="tex2jax_ignore mathjax_ignore"'

_DIRECTION_CHANGES = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
_WHITE_SPACE = " \t\n\r\u00a0\u3000"


def inert(text: str) -> str:
    """On one line, with no character that a terminal or a browser would act on."""
    return "".join(
        " "
        if char in "\t\n\r"
        else ascii(char)[1:-1]
        if unicodedata.category(char) == "Cc" or char in _DIRECTION_CHANGES
        else char
        for char in text
    )


def escaped(text: str) -> str:
    return html.escape(inert(text))


def single_spaced(text: str) -> str:
    return re.sub(f"[{_WHITE_SPACE}]+", " ", text).strip(" ")


def head(text: str, length: int) -> str:
    """The start of `text`, cut between words where there are spaces."""
    return text[:length].rsplit(" ", 1)[0]


def tail(text: str, length: int) -> str:
    return text[-length:].split(" ", 1)[-1]


def join_neighbours(source: Input, units: Iterable[Span], kind: int) -> list[Span]:
    """The phrases that `units` make: all but sentences join if only white space parts them."""
    phrases: list[Span] = []
    for unit in sorted(units, key=lambda span: (span.segment, span.start)):
        text = source.text_pair if unit.segment else source.text
        if (
            not phrases
            or phrases[-1].segment != unit.segment
            or text[phrases[-1].end : unit.start].strip(_WHITE_SPACE)
            or (kind == UNIT_SENTENCE and unit.start >= phrases[-1].end)
        ):
            phrases.append(Span(segment=unit.segment, start=unit.start))
        phrases[-1].end = max(phrases[-1].end, unit.end)
        phrases[-1].text = text[phrases[-1].start : phrases[-1].end]
    return phrases


def marked(
    source: Input,
    truncation: Truncation,
    spans: Sequence[Span],
    plain: Callable[[str], str],
    mark: Callable[[Span, str], str],
) -> str:
    """The text that the model read. `mark` writes each of `spans`, and `plain` the rest."""

    def pieces(segment: int, text: str) -> Iterator[str]:
        parts = [(span, True) for span in spans] + [(span, False) for span in truncation.dropped]
        done = 0
        for span, is_chosen in sorted(parts, key=lambda pair: pair[0].start):
            if span.segment == segment:
                yield plain(text[done : span.start])
                yield mark(span, text[span.start : span.end]) if is_chosen else " … "
                done = span.end
        yield plain(text[done:])

    segments = enumerate((source.text, source.text_pair))
    return " ‖ ".join("".join(pieces(index, text)) for index, text in segments if text)
