"""A reply of Why in plain words.

client/command/why/answer.cc says the same, and one table of tests holds both to it.
"""

from collections.abc import Callable, Sequence

from pith._results.decision import Decision
from pith._results.text import head, join_neighbours, single_spaced, tail
from pith._results.warnings import warning_lines
from pith.v1 import common_pb2, explain_pb2

_SAME_WHEN_EMPTY = "SAME_DECISION_WHEN_EMPTY"
_PHRASES_QUOTED = 8
# In code points. A longer quote keeps a third of this at each end.
_LONGEST_QUOTE = 90


def is_part_enough(response: explain_pb2.WhyResponse) -> bool:
    """Whether `enough` singles out anything: it is neither empty nor all of several units."""
    size = len(response.enough.spans)
    return size == 1 or 1 < size < len(response.units)


def _protected_part(source: common_pb2.Input) -> str:
    """What the model still reads when every unit is removed. Empty if nothing."""
    if source.protected_spans:
        return "protected text"
    if not source.text_pair or not source.protected_segments:
        return ""
    return "second text" if source.protected_segments[0] else "first text"


class Sentences:
    """`label` writes a label's name and `quote` the caller's words. `warnings` is not escaped."""

    def __init__(
        self,
        source: common_pb2.Input,
        response: explain_pb2.WhyResponse,
        label: Callable[[str], str],
        quote: Callable[[str], str],
    ) -> None:
        self._source = source
        self._response = response
        self._quote = quote
        self._decision = Decision(response, label)
        self._target = label(response.target.label)
        self._protected = _protected_part(source)
        self._reasons = {warning.reason for warning in response.warnings}
        self._unit = {
            common_pb2.UNIT_TOKEN: "token",
            common_pb2.UNIT_WORD: "word",
            common_pb2.UNIT_SENTENCE: "sentence",
        }.get(response.settings.unit, "unit")

        self.verdict = self._decision.verdict()
        self.findings: list[str] = []
        # The units that the findings quote.
        self.quoted: list[common_pb2.Span] = []
        self.warnings = warning_lines(response.warnings, {_SAME_WHEN_EMPTY, "NO_THRESHOLD"})
        self._write()

    def _write(self) -> None:
        response = self._response
        # The removal answers "why not?", so it comes first there.
        if self._decision.is_why_not:
            self._add_flip()
        needs_nothing = response.enough.found and not response.enough.spans
        if needs_nothing:
            self._add_baseline()
        else:
            self._add_enough()
        if not is_part_enough(response):
            self._add_strongest()
        if not self._decision.is_why_not:
            self._add_flip()
        if not needs_nothing and _SAME_WHEN_EMPTY in self._reasons:
            self._add_baseline()
            in_sets = {*response.enough.unit_indexes, *response.flip.unit_indexes}
            # Almost any word can be enough for a model's default label. So unless a flip confirms
            # the strongest unit, all the strongest are worth naming.
            strongest = response.strongest[: 1 if response.flip.found else None]
            if is_part_enough(response) and not in_sets.issuperset(strongest):
                self._add_strongest()
        if others := self._decision.other_labels():
            self.findings.append(others)
        self._add_part_read()

    def _add_enough(self) -> None:
        enough = self._response.enough
        if not is_part_enough(self._response):
            self.findings.append(
                f"The search ended before it found a few {self._unit}s that are enough."
                if "SEARCH_CUT_SHORT" in self._reasons
                else f"It takes every {self._unit}: no smaller set that was tried is enough."
            )
            return
        phrases = join_neighbours(self._source, enough.spans, self._response.settings.unit)
        kept = f"With the {self._protected} kept, " if self._protected else ""
        verb = "is" if len(phrases) == 1 else "are"
        purpose = f" to rule out {self._target}" if self._decision.is_why_not else ""
        self.findings.append(
            f"{kept}{self._list(phrases)} alone {verb} enough{purpose}: {self._outcome(enough)}"
        )

    def _add_flip(self) -> None:
        flip = self._response.flip
        if self._decision.is_plain_score:
            sentence = "A score is not a decision. Give a threshold to see what flips it."
        elif flip.found:
            phrases = join_neighbours(self._source, flip.spans, self._response.settings.unit)
            sentence = f"Without {self._list(phrases)}: {self._outcome(flip)}"
        else:
            none = f"No small set of {self._unit}s was found"
            if "SEARCH_CUT_SHORT" in self._reasons:
                none = f"The search ended before it found {self._unit}s"
            job = f"makes it {self._target}" if self._decision.is_why_not else "flips the decision"
            sentence = f"{none} whose removal {job}."
        self.findings.append(sentence)

    def _add_baseline(self) -> None:
        subject = f"The {self._protected} alone" if self._protected else "An empty input"
        claim = "gets the same decision"
        if self._decision.is_plain_score:
            claim = "is already enough"
        elif self._decision.is_why_not:
            claim = f"is not {self._target} either"
        elif self._response.enough.spans:
            claim += ", less surely"
        outcome = self._decision.outcome(self._response.baseline)
        self.findings.append(f"{subject} {claim}: {outcome}")

    def _add_strongest(self) -> None:
        if units := [self._response.units[index] for index in self._response.strongest]:
            against = f" against {self._target}" if self._decision.is_why_not else ""
            self.findings.append(f"The strongest evidence{against} is {self._list(units)}.")

    def _add_part_read(self) -> None:
        windows, cut = self._response.windows, self._response.truncation
        if windows.HasField("chosen"):
            count = len(windows.windows)
            self.findings.append(
                f"The text was read in {count} window{'s' * (count != 1)}, numbered from 0."
                f" This answer is for window {windows.chosen}."
            )
        elif cut.original_tokens:
            self.findings.append(
                f"The text was cut: the model read {cut.kept_tokens} of its"
                f" {cut.original_tokens} tokens."
            )

    def _outcome(self, evidence: explain_pb2.Evidence) -> str:
        outcome = self._decision.outcome(evidence.prediction)
        if not evidence.minimal and len(evidence.spans) > 1:
            outcome += f" Some of these {self._unit}s may not be needed."
        return outcome

    def _list(self, phrases: Sequence[common_pb2.Span]) -> str:
        """Quotes `phrases`, which are then marked in the text."""
        self.quoted += phrases
        names_texts = self._source.text_pair and not self._source.protected_segments
        shown = phrases[:_PHRASES_QUOTED]
        items = []
        for phrase, following in zip(shown, [*shown[1:], None], strict=False):
            text = single_spaced(phrase.text)
            if len(text) > _LONGEST_QUOTE:
                text = f"{head(text, _LONGEST_QUOTE // 3)} … {tail(text, _LONGEST_QUOTE // 3)}"
            items.append(f'"{self._quote(text)}"')
            if names_texts and (following is None or following.segment != phrase.segment):
                items[-1] += " (second text)" if phrase.segment else " (first text)"
        if len(shown) < len(phrases):
            items.append(f"{len(phrases) - len(shown)} more")
        return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
