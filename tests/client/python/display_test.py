"""How the Python client prints a reply, and shows it in a notebook."""

import dataclasses
import html.parser

import pytest

from tests.client.command.explain.cases import SMALLEST
from tests.client.command.why.cases import CASES, CUT_SHORT, LONG_PAIR, softmax
from tests.support.api import common_pb2, explain_pb2, pith


def answer_of(case):
    return pith.Answer(case.input(), case.reply())


class Cell(html.parser.HTMLParser):
    """What a notebook shows of a result."""

    def __init__(self, result):
        super().__init__()
        self.tags, self.text, self.marks = set(), "", []
        self._style = None
        self.feed(result._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._style = dict(attributes).get("style", "") if tag == "mark" else None

    def handle_data(self, data):
        self.text += data
        if self._style is not None:
            self.marks.append((data, self._style))
            self._style = None


@pytest.mark.parametrize("name", CASES)
def test_an_answer_says_what_the_command_does(name):
    case = CASES[name]
    answer = answer_of(case)
    assert str(answer).splitlines() == case.lines
    shown = Cell(answer).text
    assert shown.startswith(case.lines[0].split("   ")[0])
    assert "".join(case.lines[1:]) in shown


def test_an_answer_gives_its_phrases():
    answer = answer_of(CASES["neighbours join into phrases"])
    assert (answer.label, answer.probability, answer.selected) == ("POSITIVE", 1, True)
    assert answer.enough == ["plot", "thin, but", "two leads"]
    assert answer.flip == ["two leads", "charming"]
    answer = answer_of(CASES["why not, without an answer"])
    assert (answer.label, answer.selected) == ("NEGATIVE", False)
    assert (answer.enough, answer.flip, answer.strongest) == ([], None, ["charming"])


def test_a_long_text_is_printed_around_its_evidence_and_shown_whole():
    answer = answer_of(LONG_PAIR)
    headline = str(answer).splitlines()[0]
    assert f"{LONG_PAIR.text} ‖ blah" in headline
    assert "blah [charming] yada" in headline
    assert len(headline) < 300
    assert Cell(answer).text.count("yada") == 200


def test_a_notebook_shades_the_words_and_marks_both_sets():
    case = dataclasses.replace(
        CASES["one word"],
        text="a b c d",
        enough=([0], softmax(1.0)),
        flip=([3], softmax(0.0)),
        more={"importances": [2, -1, 0, 0]},
    )
    styles = dict(Cell(answer_of(case)).marks)
    assert list(styles) == ["a", "b", "d"]
    assert "(60, 155, 230, 0.60)" in styles["a"]
    assert "(235, 140, 20, 0.30)" in styles["b"]
    assert [word for word, style in styles.items() if "underline" in style] == ["a"]
    assert [word for word, style in styles.items() if "solid" in style] == ["d"]


def test_hostile_texts_labels_and_warnings_stay_text():
    hostile = "<script>'&amp;\"\x1b\u202e"
    prediction = softmax(1.0) | {"label": hostile}
    case = dataclasses.replace(
        CASES["one word"],
        text=f"{hostile} b",
        unit=r"\S+",
        prediction=prediction,
        enough=([0], prediction),
        flip=None,
        more={"warnings": [{"reason": "NEW", "message": hostile}]},
    )
    cell = Cell(answer_of(case))
    assert cell.tags == {"div", "p", "strong", "bdi", "mark", "span"}
    for shown in (cell.text, str(answer_of(case))):
        assert shown.count("<script>'&amp;\"\\x1b\\u202e") == 5


def explained(found, **fields):
    reply = explain_pb2.ExplainResponse(explanations=[found], **fields)
    return pith.Explained(common_pb2.Input(text="good"), reply)


def test_an_explanation_shows_its_warnings_and_neither_certainty_nor_a_negative_zero():
    result = explained(
        {"metric": "METRIC_SUFFICIENCY", "count": 1, "score": -1e-6, "spans": [{"end": 4}]},
        target={"label": "POSITIVE", "probability": 1},
        warnings=[CUT_SHORT],
    )
    assert str(result).splitlines() == [
        "POSITIVE >0.9999",
        "Warning: Time ran out.",
        "sufficiency  1  +0.0000  [good]",
    ]
    assert "Warning: Time ran out." in Cell(result).text


@pytest.mark.parametrize("name", SMALLEST)
def test_smallest_sets_of_a_label_that_was_not_given_point_to_why(name):
    reply, said, threshold = SMALLEST[name]
    result = pith.Explained(common_pb2.Input(text="good"), reply)
    options = "target_label='my label'" + (f", threshold={threshold}" if threshold else "")
    _, note, *rows = str(result).splitlines()
    assert note == f"{said} To ask why not: why(text, {options})"
    assert [row.split()[-1] for row in rows] == ["[good]" for f in reply.explanations if f.count]
    assert note in Cell(result).text


def test_a_warning_about_the_model_is_in_a_notebooks_small_print_alone():
    warnings = [{"reason": "NOT_COUNTERFACTUALLY_TRAINED", "message": "<Beware>"}]
    answer = answer_of(dataclasses.replace(CASES["one word"], more={"warnings": warnings}))
    for result in (answer, explained({"metric": "METRIC_SUFFICIENCY"}, warnings=warnings)):
        assert "Beware" not in str(result)
        assert Cell(result).text.endswith("Note: <Beware>")
