"""A reply of Why, as a terminal and a notebook show it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pith._results import exports
from pith._results.result import Result
from pith._results.sentences import Sentences, is_part_enough
from pith._results.text import NO_MATH, escaped, head, inert, join_neighbours, marked, tail
from pith._results.warnings import small_print, warning_html
from pith.v1 import common_pb2, explain_pb2

# In code points: a longer text is printed with this much context on each side of a phrase.
_LONG_TEXT, _CONTEXT = 240, 40
_UNITS_SHADED = 20

# They suit a light and a dark notebook alike.
_PLAIN = "background: none; color: inherit; border-radius: 3px"
_KEPT = "font-weight: 600; text-decoration: underline 2px; text-underline-offset: .3em"
_REMOVED = "font-weight: 600; padding: .2em .15em .3em; border: 2px solid #d9483b"


def _shade(strength: float) -> str:
    """`strength` is from -1, against the decision, to 1."""
    colour = "60, 155, 230" if strength > 0 else "235, 140, 20"
    return f"background: rgba({colour}, {0.6 * abs(strength):.2f})"


_KEY = (
    f'<span style="{_KEPT}">Underlined</span> words are enough for the decision. Removing the'
    f' <span style="{_REMOVED}">boxed</span> ones flips it. Shading estimates how much a word'
    f' speaks <span style="{_shade(0.6)}">for</span> or <span style="{_shade(-0.6)}">against</span>'
    " it."
)


def _shortened(stretch: str) -> str:
    if len(stretch) <= 2.5 * _CONTEXT:
        return inert(stretch)
    return inert(f"{head(stretch, _CONTEXT)} … {tail(stretch, _CONTEXT)}")


class Answer(Result[explain_pb2.WhyResponse]):
    """Prints as plain sentences. `response` has everything; the rest is for the commonest uses."""

    @property
    def selected(self) -> bool:
        """Whether the model assigned `label`."""
        return self.response.target.selected

    @property
    def enough(self) -> list[str]:
        """The phrases that alone keep the decision. Empty if an empty input does."""
        return self._phrases(self.response.enough)

    @property
    def flip(self) -> list[str] | None:
        """The phrases whose removal changes the decision, or None if no small set was found."""
        return self._phrases(self.response.flip) if self.response.flip.found else None

    @property
    def strongest(self) -> list[str]:
        """Up to three units that speak most for the decision, strongest first."""
        return [self.response.units[index].text for index in self.response.strongest]

    def to_dataframe(self) -> Any:
        """A row for each unit: its place, its importance, and whether it is in each set."""
        response = self.response
        enough, flip = set(response.enough.unit_indexes), set(response.flip.unit_indexes)
        rows = [
            (unit.text, unit.segment, unit.start, unit.end, importance, i in enough, i in flip)
            for i, (unit, importance) in enumerate(
                zip(response.units, response.importances, strict=True)
            )
        ]
        columns = ["text", "segment", "start", "end", "importance", "enough", "flip"]
        return exports.needed("pandas").DataFrame(rows, columns=columns)

    def _summary(self) -> list[dict[str, Any]]:
        found = {"enough": self.enough, "flip": self.flip, "strongest": self.strongest}
        return [self._about_input() | {"selected": self.selected} | found]

    def _importances(self) -> Sequence[float]:
        return self.response.importances

    def __repr__(self) -> str:
        said = Sentences(self.input, self.response, inert, inert)
        is_long = len(self.input.text) + len(self.input.text_pair) > _LONG_TEXT
        text = marked(
            self.input,
            self.response.truncation,
            join_neighbours(self.input, said.quoted, self.response.settings.unit),
            _shortened if is_long else inert,
            lambda _, part: f"[{inert(part)}]",
        )
        headline = f"{said.verdict}   {text.strip()}"
        return "\n".join([headline, *said.findings, *map(inert, said.warnings)])

    def _repr_html_(self) -> str:
        said = Sentences(
            self.input,
            self.response,
            lambda label: f"<strong><bdi>{escaped(label)}</bdi></strong>",
            lambda words: f"<bdi>{escaped(words)}</bdi>",
        )
        blocks = [
            f"<p>{said.verdict}</p>",
            f'<p style="font-size: 115%; line-height: 2"><bdi>{self._shaded_text()}</bdi></p>',
            *(f"<p>{finding}</p>" for finding in said.findings),
            *(f"<p>{warning_html(warning)}</p>" for warning in said.warnings),
            f'<p style="font-size: 85%; line-height: 2; opacity: .75">{_KEY}</p>',
            *(f"<p>{note}</p>" for note in small_print(self.response.warnings)),
        ]
        return f"<div {NO_MATH}>{''.join(blocks)}</div>"

    def _phrases(self, evidence: explain_pb2.Evidence) -> list[str]:
        phrases = join_neighbours(self.input, evidence.spans, self.response.settings.unit)
        return [phrase.text for phrase in phrases]

    def _shaded_text(self) -> str:
        response = self.response
        styles: dict[int, list[str]] = defaultdict(lambda: [_PLAIN])
        ranked = sorted(enumerate(response.importances), key=lambda pair: -abs(pair[1]))
        for index, importance in ranked[:_UNITS_SHADED]:
            if importance:
                styles[index].append(_shade(importance / abs(ranked[0][1])))
        for index in response.enough.unit_indexes if is_part_enough(response) else ():
            styles[index].append(_KEPT)
        for index in response.flip.unit_indexes:
            styles[index].append(_REMOVED)

        units = [response.units[index] for index in styles]
        by_place = {(u.segment, u.start): s for u, s in zip(units, styles.values(), strict=True)}

        def mark(unit: common_pb2.Span, part: str) -> str:
            style = "; ".join(by_place[unit.segment, unit.start])
            return f'<mark style="{style}">{escaped(part)}</mark>'

        return marked(self.input, response.truncation, units, escaped, mark)
