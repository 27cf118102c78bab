"""Replies of Why, each with the words in which the command and the Python client must put it."""

import math
import re
from dataclasses import dataclass, field

from tests.support.api import common_pb2, explain_pb2

REVIEW = "The plot is thin, but the two leads are charming."
SAME_WHEN_EMPTY = {"reason": "SAME_DECISION_WHEN_EMPTY", "message": "Same when empty."}
CUT_SHORT = {"reason": "SEARCH_CUT_SHORT", "message": "Time ran out."}


def softmax(positive):
    classes = [
        {"label": "NEGATIVE", "probability": 1 - positive, "selected": positive <= 0.5},
        {"label": "POSITIVE", "probability": positive, "selected": positive > 0.5, "index": 1},
    ]
    best = classes[positive > 0.5]
    return {"label": best["label"], "probability": best["probability"], "classes": classes}


def single(value, threshold=0.5):
    score = {"label": "LABEL_0", "probability": value}
    return score | {"classes": [score | {"selected": threshold is None or value >= threshold}]}


def tiny(exponent):
    score = {"label": "LABEL_0", "logit": exponent * math.log(10), "selected": exponent > -500}
    return {"label": "LABEL_0", "classes": [score]}


def tags(service):
    classes = [
        {"label": "food", "probability": 0.99, "selected": True},
        {"label": "service", "probability": service, "selected": service >= 0.3, "index": 1},
    ]
    return {"label": "food", "probability": 0.99, "classes": classes}


@dataclass
class Case:
    """`enough` and `flip` are the indexes of a set and the prediction with it."""

    lines: list[str]
    text: str = REVIEW
    prediction: dict = field(default_factory=lambda: softmax(1.0))
    baseline: dict = field(default_factory=lambda: softmax(0.25))
    enough: tuple = ([10], softmax(0.9999))
    flip: tuple | None = ([10], softmax(0.004))
    minimal: bool = True
    target: int = 1
    unit: str = r"\w+|[^\w\s]"
    settings: dict = field(default_factory=dict)
    # Further fields of the input, with the flags that set them, and of the reply.
    source: dict = field(default_factory=dict)
    flags: tuple = ()
    more: dict = field(default_factory=dict)

    def input(self):
        return common_pb2.Input(text=self.text, **self.source)

    def units(self):
        source = self.input()
        return [
            common_pb2.Span(segment=segment, start=unit.start(), end=unit.end(), text=unit[0])
            for segment, text in enumerate([source.text, source.text_pair])
            for unit in re.finditer(self.unit, text)
            if segment not in source.protected_segments
            and not any(span.start <= unit.start() < span.end for span in source.protected_spans)
        ]

    def reply(self):
        units = self.units()

        def evidence(indexes, prediction):
            fields = {"found": True, "minimal": self.minimal, "prediction": prediction}
            return fields | {"unit_indexes": indexes, "spans": [units[i] for i in indexes]}

        return explain_pb2.WhyResponse(
            prediction=self.prediction,
            baseline=self.baseline,
            target=self.prediction["classes"][self.target],
            units=units,
            enough=evidence(*self.enough),
            flip=evidence(*self.flip) if self.flip else {},
            settings={"model": "m", "unit": "UNIT_WORD", "head": "HEAD_SOFTMAX"} | self.settings,
            **self.more,
        )


CHARMING = [
    "POSITIVE, over 99.9%.   The plot is thin, but the two leads are [charming].",
    '"charming" alone is enough: POSITIVE, over 99.9%.',
    'Without "charming": NEGATIVE, 99.6%.',
]
LESS_SURELY = "An empty input gets the same decision, less surely: POSITIVE, 75.0%."
LONG_SENTENCE = (
    "Although the first hour drags and the score never lets up, the two leads are so charming"
    " that I left the cinema smiling."
)

CASES = {
    "one word": Case(CHARMING),
    "neighbours join into phrases": Case(
        [
            "POSITIVE, over 99.9%.   The [plot] is [thin, but] the [two leads] are [charming].",
            '"plot", "thin, but" and "two leads" alone are enough: POSITIVE, 97.0%.',
            'Without "two leads" and "charming": NEGATIVE, over 99.9%.',
        ],
        enough=([1, 3, 4, 5, 7, 8], softmax(0.97)),
        flip=([7, 8, 10], softmax(0.0)),
    ),
    "a script without spaces": Case(
        [
            "POSITIVE, over 99.9%.   🦊这部电影[很好]看",
            '"很好" alone is enough: POSITIVE, 97.0%.',
            'Without "好": NEGATIVE, 80.0%.',
        ],
        text="🦊这部电影很好看",
        unit=".",
        enough=([5, 6], softmax(0.97)),
        flip=([6], softmax(0.2)),
    ),
    "a long list is cut": Case(
        [
            "POSITIVE, over 99.9%.   " + " ".join(f"[{c}] x" for c in "abcdefghij"),
            '"a", "b", "c", "d", "e", "f", "g", "h" and 2 more alone are enough: POSITIVE, 97.0%.',
            'Without "a": NEGATIVE, 80.0%.',
        ],
        text=" ".join(f"{c} x" for c in "abcdefghij"),
        enough=(range(0, 20, 2), softmax(0.97)),
        flip=([0], softmax(0.2)),
    ),
    "sentences": Case(
        [
            f"POSITIVE, over 99.9%.   Well. [{LONG_SENTENCE}]",
            '"Although the first hour drags … I left the cinema smiling." alone is enough:'
            " POSITIVE, 97.0%.",
            "No small set of sentences was found whose removal flips the decision.",
        ],
        text="Well. " + LONG_SENTENCE.replace("so ", "so\n"),
        unit=r"[A-Z][^.]*\.",
        settings={"unit": "UNIT_SENTENCE"},
        enough=([1], softmax(0.97)),
        flip=None,
    ),
    "neighbouring sentences stay apart": Case(
        [
            "POSITIVE, over 99.9%.   It is long. [I wept.] [Go and see it.]",
            '"Go and see it." alone is enough: POSITIVE, 97.0%.',
            'Without "I wept." and "Go and see it.": NEGATIVE, 80.0%.',
        ],
        text="It is long. I wept. Go and see it.",
        unit=r"[A-Z][^.]*\.",
        settings={"unit": "UNIT_SENTENCE"},
        enough=([2], softmax(0.97)),
        flip=([1, 2], softmax(0.2)),
    ),
    "a pair": Case(
        [
            "POSITIVE, over 99.9%.   A [chef slices] ‖ Someone [cooks]",
            '"chef slices" (first text) and "cooks" (second text) alone are enough:'
            " POSITIVE, 97.0%.",
            'Without "cooks" (second text): NEGATIVE, 80.0%.',
        ],
        text="A chef slices",
        source={"text_pair": "Someone cooks"},
        flags=("--pair", "Someone cooks"),
        enough=([1, 2, 4], softmax(0.97)),
        flip=([4], softmax(0.2)),
    ),
    "a protected span keeps its neighbours apart": Case(
        [
            "POSITIVE, over 99.9%.   It is [not] so [bad]",
            'With the protected text kept, "not" and "bad" alone are enough: POSITIVE, 97.0%.',
            'Without "not": NEGATIVE, 80.0%.',
        ],
        text="It is not so bad",
        source={"protected_spans": [{"start": 10, "end": 12}]},
        flags=("--protect", "10:12"),
        enough=([2, 3], softmax(0.97)),
        flip=([2], softmax(0.2)),
    ),
    "a single logit above its threshold": Case(
        [
            "Score 98.0%, above the threshold of 50%.   Who wrote it? ‖ [Austen] did",
            'With the first text kept, "Austen" alone is enough: score 95.0%, above the threshold.',
            'Without "Austen": score under 0.1%, below the threshold.',
        ],
        text="Who wrote it?",
        source={"text_pair": "Austen did", "protected_segments": [0]},
        flags=("--pair", "Austen did", "--protect", "text"),
        settings={"head": "HEAD_SIGMOID"},
        prediction=single(0.98),
        target=0,
        enough=([0], single(0.95)),
        flip=([0], single(0.0)),
    ),
    "a single logit below it, as without the passage": Case(
        [
            "Score 2.0%, below the threshold of 50%.   Who wrote it? ‖ It [rains]",
            "The first text alone gets the same decision: score 1.0%, below the threshold.",
            'The strongest evidence is "rains".',
            "No small set of words was found whose removal flips the decision.",
        ],
        text="Who wrote it?",
        source={"text_pair": "It rains", "protected_segments": [0]},
        flags=("--pair", "It rains", "--protect", "text"),
        settings={"head": "HEAD_SIGMOID", "threshold": 0.5},
        prediction=single(0.02),
        baseline=single(0.01),
        target=0,
        enough=([], single(0.01)),
        flip=None,
        more={"strongest": [1], "warnings": [SAME_WHEN_EMPTY]},
    ),
    "one of several labels": Case(
        [
            "service at 10.0%, below the threshold of 30%.   Good [soup]",
            '"soup" alone is enough: service at 5.0%, below the threshold.',
            'Without "soup": service at 40.0%, above the threshold.',
            "Other labels above the threshold: food at 99.0%.",
        ],
        text="Good soup",
        settings={"head": "HEAD_SIGMOID", "threshold": 0.3},
        prediction=tags(0.1),
        enough=([1], tags(0.05)),
        flip=([1], tags(0.4)),
    ),
    "regression with a threshold": Case(
        [
            "Score 4.2500, above the threshold of 2.5.   Good [soup]",
            '"soup" alone is enough: score 4.2400, above the threshold.',
            'Without "soup": score 0.0000, below the threshold.',
        ],
        text="Good soup",
        settings={"head": "HEAD_REGRESSION", "threshold": 2.5},
        prediction=single(4.25, 2.5),
        target=0,
        enough=([1], single(4.24, 2.5)),
        flip=([1], single(-1e-6, 2.5)),
    ),
    "a language model's answer, however unlikely": Case(
        [
            "Score 1.0%, above the threshold of 3.1e-11.   Good [soup]",
            '"soup" alone is enough: score 2.5%, above the threshold.',
            'Without "soup": score 2.8e-20, below the threshold.',
        ],
        text="Good soup",
        settings={"head": "HEAD_LIKELIHOOD", "threshold": 3.1e-11},
        prediction=single(0.01, 3.1e-11),
        target=0,
        enough=([1], single(0.025, 3.1e-11)),
        flip=([1], single(2.8e-20, 3.1e-11)),
    ),
    "one whose probabilities round to 0": Case(
        [
            "Score 1e-400, above the threshold of 1e-500.   Good [soup]",
            '"soup" alone is enough: score 1e-410, above the threshold.',
            'Without "soup": score 1e-600, below the threshold.',
        ],
        text="Good soup",
        settings={"head": "HEAD_LIKELIHOOD", "threshold": 0, "log_threshold": -500 * math.log(10)},
        prediction=tiny(-400),
        target=0,
        enough=([1], tiny(-410)),
        flip=([1], tiny(-600)),
    ),
    "regression without one": Case(
        [
            "Score -1.5000.   Good [soup]",
            '"soup" alone is enough: score -1.5200.',
            "A score is not a decision. Give a threshold to see what flips it.",
        ],
        text="Good soup",
        settings={"head": "HEAD_REGRESSION"},
        prediction=single(-1.5, None),
        target=0,
        enough=([1], single(-1.52, None)),
        flip=None,
        more={"warnings": [{"reason": "NO_THRESHOLD", "message": "No threshold."}]},
    ),
    "the same decision, less surely, on an empty input": Case(
        [*CHARMING, LESS_SURELY],
        baseline=softmax(0.75),
        more={"strongest": [10, 8], "warnings": [SAME_WHEN_EMPTY]},
    ),
    "the strongest word is shown though no set has it": Case(
        [
            "POSITIVE, over 99.9%.   The plot is thin, but the two [leads] are [charming].",
            *CHARMING[1:],
            LESS_SURELY,
            'The strongest evidence is "leads" and "charming".',
        ],
        baseline=softmax(0.75),
        more={"strongest": [8, 10], "warnings": [SAME_WHEN_EMPTY]},
    ),
    "all the strongest words are shown when nothing flips the default": Case(
        [
            "POSITIVE, over 99.9%.   The plot is thin, but the two [leads] are [charming].",
            CHARMING[1],
            "No small set of words was found whose removal flips the decision.",
            LESS_SURELY,
            'The strongest evidence is "charming" and "leads".',
        ],
        baseline=softmax(0.75),
        flip=None,
        more={"strongest": [10, 8], "warnings": [SAME_WHEN_EMPTY]},
    ),
    "an empty input is enough": Case(
        [
            "POSITIVE, 76.0%.   The [plot] is thin, but the two [leads] are [charming].",
            "An empty input gets the same decision: POSITIVE, 75.0%.",
            'The strongest evidence is "charming", "leads" and "plot".',
            CHARMING[2],
        ],
        prediction=softmax(0.76),
        baseline=softmax(0.75),
        enough=([], softmax(0.75)),
        more={"strongest": [10, 8, 1], "warnings": [SAME_WHEN_EMPTY]},
    ),
    "only the whole text is enough": Case(
        [
            "POSITIVE, over 99.9%.   [not] bad",
            "It takes every word: no smaller set that was tried is enough.",
            'The strongest evidence is "not".',
            'Without "not": NEGATIVE, 80.0%.',
        ],
        text="not bad",
        enough=([0, 1], softmax(1.0)),
        flip=([0], softmax(0.2)),
        more={"strongest": [0]},
    ),
    "why not": Case(
        [
            "POSITIVE, over 99.9%. Why not NEGATIVE (under 0.1%)?   " + CHARMING[0].split("   ")[1],
            CHARMING[2],
            '"charming" alone is enough to rule out NEGATIVE: POSITIVE, over 99.9%.',
        ],
        target=0,
    ),
    "why not, without an answer": Case(
        [
            "POSITIVE, 76.0%. Why not NEGATIVE (24.0%)?   " + CHARMING[0].split("   ")[1],
            "No small set of words was found whose removal makes it NEGATIVE.",
            "An empty input is not NEGATIVE either: POSITIVE, 75.0%.",
            'The strongest evidence against NEGATIVE is "charming".',
        ],
        target=0,
        prediction=softmax(0.76),
        baseline=softmax(0.75),
        enough=([], softmax(0.75)),
        flip=None,
        more={"strongest": [10], "warnings": [SAME_WHEN_EMPTY]},
    ),
    "cut short before pruning": Case(
        [
            "POSITIVE, over 99.9%.   The plot is thin, but the two leads [are charming].",
            '"are charming" alone is enough: POSITIVE, 97.0%.'
            " Some of these words may not be needed.",
            "The search ended before it found words whose removal flips the decision.",
            "Warning: Time ran out.",
        ],
        enough=([9, 10], softmax(0.97)),
        flip=None,
        minimal=False,
        more={"warnings": [CUT_SHORT]},
    ),
    "cut short before anything": Case(
        [
            f"POSITIVE, over 99.9%.   {REVIEW}",
            "The search ended before it found a few words that are enough.",
            "The search ended before it found words whose removal flips the decision.",
            "Warning: Time ran out.",
        ],
        enough=(range(12), softmax(1.0)),
        flip=None,
        minimal=False,
        more={"warnings": [CUT_SHORT]},
    ),
    "warnings of a newer server": Case(
        [*CHARMING, r"Warning: New\x1b.", "Warning: WORDLESS"],
        more={"warnings": [{"reason": "NEW", "message": "New\x1b."}, {"reason": "WORDLESS"}]},
    ),
    "truncation": Case(
        [
            "POSITIVE, over 99.9%.   So [charming] …",
            *CHARMING[1:],
            "The text was cut: the model read 4 of its 6 tokens.",
        ],
        text="So charming and more",
        enough=([1], softmax(1.0)),
        flip=([1], softmax(0.004)),
        more={
            "truncation": {
                "original_tokens": 6,
                "kept_tokens": 4,
                "dropped": [{"start": 11, "end": 20}],
            }
        },
    ),
    "windows": Case(
        [
            "POSITIVE, over 99.9%.   … so [charming]",
            *CHARMING[1:],
            "The text was read in 3 windows, numbered from 0. This answer is for window 2.",
        ],
        text="It is so charming",
        enough=([3], softmax(1.0)),
        flip=([3], softmax(0.004)),
        more={
            "truncation": {"original_tokens": 6, "kept_tokens": 4, "dropped": [{"end": 6}]},
            "windows": {"windows": [{}] * 3, "chosen": 2},
        },
    ),
}

LONG_PAIR = Case(
    [],
    text="Which of the two leads did the reviewer like best, and for what reason?",
    source={"text_pair": "blah " * 200 + "charming" + " yada" * 200},
    flags=("--pair", "blah " * 200 + "charming" + " yada" * 200),
    enough=([216], softmax(1.0)),
    flip=([216], softmax(0.004)),
)
