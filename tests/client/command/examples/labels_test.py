"""Which labels reach the server from the label field of a file."""

import csv
import io
import json
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from tests.client.command.support import REFUSED, USAGE, lines_of, sent

CODES = ["250.0", "250.00", "038.0", "401.9"]


def table(*cells: object) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([("text", "label"), *(("a", cell) for cell in cells)])
    return text.getvalue()


def objects(*labels: object) -> bytes:
    return lines_of(*({"text": "a", "label": label} for label in labels))


@pytest.fixture
def read(train: Any) -> Any:
    """Returns the labels that reached the server, and standard error."""

    def run(*arguments: Any, **options: Any) -> tuple[list[Any], str]:
        examples, said = train(*arguments, **options)
        return [label for _, label in examples], said

    return run


@pytest.mark.parametrize(
    "labels",
    [
        CODES,
        ["250.0", "250.00"],
        ["250", "250.0", "401.9"],
        ["250.0", "V58.0"],
        ["038.0", "38.0"],
        ["007", "7", "1e3", "1000"],
        ["1.10", "1.1"],
        ["+1", "-1"],
        ["x²", "x2", "Maße", "Masse", "resume", "résumé"],
        ["[deleted]", "(none)", "{x}", "(0, 10]", "[a] or [b]", "(this, that)"],
    ],
    ids=" ".join,
)
def test_labels_that_the_file_keeps_apart_stay_as_typed(read: Any, labels: list[str]) -> None:
    assert read(table(*labels))[0] == labels
    assert read(objects(*labels))[0] == labels


def test_codes_that_are_one_number_get_a_note(read: Any) -> None:
    assert '"250.0" and "250.00" are kept apart, as typed' in read(table(*CODES))[1]


def test_a_column_of_floats_gives_the_labels_of_a_column_of_integers(read: Any) -> None:
    labels, said = read(table(*np.array([0, 1, 10], float)))
    assert (labels, "Note" in said) == (["0", "1", "10"], False)
    assert read(table(*np.round([-0.7, -0.2, 0.2])))[0] == ["-1", "0", "0"]
    assert read(objects(1, 1.0, 1.5))[0] == ["1", "1", "1.5"]
    labels, said = read(table("1", "1.0", "0"))
    assert (labels, 'label "1.0" (1 example) was read as "1"' in said) == (["1", "1", "0"], True)
    assert read(table("1", "1.0"), "--labels", "1,1.0")[0] == ["1", "1.0"]


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("négatif", "NÉGATIF "),
        ("négatif", unicodedata.normalize("NFD", "négatif")),
        ("긍정", unicodedata.normalize("NFD", "긍정")),
        ("very good", "very\u00a0good"),
        ("very good", "very  good"),
        ("good", "\u200ego\u00adod\ufeff"),
        ("don't know", "don’t know"),
        ("so-so", "so–so"),
        ("-2", "−2"),
        ("yes", "ＹＥＳ"),
        ("ポジ", "ﾎﾟｼﾞ"),
        ("yes", "yes."),
    ],
)
def test_labels_that_look_the_same_take_the_commonest_spelling(
    read: Any, usual: str, other: str
) -> None:
    labels, said = read(table(other, usual, usual))
    assert labels == [usual] * 3
    assert f'(1 example) was read as "{usual}"' in said


def test_training_and_validation_files_share_their_spellings(
    read: Any, server: Any, tmp_path: Path
) -> None:
    (tmp_path / "dev.csv").write_text(table("250.00"))
    assert read(table("250.0", "1.0"), "--validation", tmp_path / "dev.csv")[0] == ["250.0", "1.0"]
    assert [example.label for example in server.trainer.validation] == ["250.00"]


def test_a_label_that_occurs_once_is_pointed_out(read: Any) -> None:
    assert (
        'Only line 52 of standard input has the label "yse"' in read(table(*["yes"] * 50, "yse"))[1]
    )


NAMES = [["it's", "a, b"], ["é\u00a0🦊"], []]
PRINTERS: dict[str, Callable[[list[Any]], str]] = {
    "json": json.dumps,
    "list": str,
    "tuple": lambda items: str(tuple(items)),
    "numpy": lambda items: str(np.array(items)),
    "numpy repr": lambda items: repr(np.array(items)),
    "numpy scalars": lambda items: str(list(np.array(items))),
}


@pytest.mark.parametrize("printer", PRINTERS)
def test_lists_of_names_as_python_prints_them(read: Any, printer: str) -> None:
    cells = [PRINTERS[printer](names) for names in NAMES]
    assert read(table(*cells))[0] == NAMES
    assert read(objects(*cells))[0] == NAMES


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (objects(["x", 2], ["x"], []), []),
        (table("{'x', 2}", "{'x'}", "set()"), []),
        (table("{x,2}", "{x}", "{}"), []),
        (table("[x, 2]", "[x]", "[]"), []),
        (table('c("x", "2")', 'c("x")', "character(0)"), []),
        (table("x | 2.0", "x", ""), ["--label_separator", "|"]),
    ],
)
def test_lists_as_other_tools_print_them(read: Any, content: str, flags: list[str]) -> None:
    assert read(content, *flags)[0] == [["x", "2"], ["x"], []]


@pytest.mark.parametrize("kind", [int, float, bool])
@pytest.mark.parametrize("printer", PRINTERS)
def test_one_hot_lists_are_classes_and_multi_hot_ones_are_sets(
    read: Any, printer: str, kind: type
) -> None:
    def cells(rows: Any) -> str:
        return table(*map(PRINTERS[printer], np.array(rows, kind).tolist()))

    # NumPy breaks a row this long into several lines.
    assert read(cells(np.eye(50)[[49, 0]]))[0] == ["49", "0"]
    assert read(cells([[1, 0, 1], [0, 1, 0], [0, 0, 0]]))[0] == [["0", "2"], ["1"], []]


def test_one_hot_pairs_are_two_classes_which_labels_can_name(read: Any) -> None:
    content = objects([0, 1], [1, 0])
    labels, said = read(content)
    assert (labels, "a 0 or 1 for each of 2 labels" in said) == (["1", "0"], True)
    assert read(content, "--labels", "neg,pos")[0] == ["pos", "neg"]
    assert read(table("tensor([0., 1.])", "tensor([1., 0.])"))[0] == ["1", "0"]
    assert read(table("0|1", "1|0"), "--label_separator", "|")[0] == ["1", "0"]
    assert read(objects([0, 1], -1, [1, 0]), "--skip_labels", "-1")[0] == ["1", "0"]


@pytest.mark.parametrize(
    "lists", [[["0", "1"], ["0"], ["1"]], [["2", "1"], ["0", "2"]], [CODES[:2], CODES[2:]]]
)
def test_lists_of_numbered_labels_stay_lists(read: Any, lists: list[list[str]]) -> None:
    assert read(objects(*lists))[0] == lists


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (objects([0.1, 0.9], [1.0, 0.0]), [], 'line 1: The label "[0.1,0.9]" is a list of prob'),
        (objects([3.8], [1.5]), [], "is a list of probabilities or scores"),
        (objects(*[[0, 1], [1, 0]] * 2, [1]), [], "line 5: Most lines have a 0 or 1 for each of 2"),
        (objects([0, 1], [1, 0], []), [], "line 3: Most lines have a 0 or 1 for each of 2"),
        (objects([0, 1], [1, 0], "NA"), [], "line 3: Most lines have a 0 or 1 for each of 2"),
        (objects([0, 1], [1, 0]), ["--labels", "a,b,c"], "but --labels names 3"),
        (objects(["a", "a"]), [], 'line 1: The label "a" is listed twice'),
        (table({"a": 1, "b": 0}), [], "is not a whole, flat list"),
        (table([[0, 1]]), [], "is not a whole, flat list"),
        (table(np.zeros(2000, int)), [], "is not a whole, flat list"),
    ],
)
def test_lists_that_hold_no_labels_are_refused(
    read: Any, content: str, flags: list[str], cause: str
) -> None:
    labels, said = read(content, *flags, code=REFUSED)
    assert (labels, cause in said) == ([], True), said


def test_lists_that_may_not_be_meant_as_they_are_read_get_a_note(read: Any) -> None:
    assert "pass --label_separator ';'" in read(table("a", "b", "a; b"))[1]
    assert "Line 4 of standard input has a list of labels" in read(table("a", "b", ["a"]))[1]


@pytest.mark.parametrize(
    ("content", "mark"),
    [
        (objects(0, 1, -1, 2), "-1"),
        (table("0.0", "1.0", "-1.0", "2.0"), "-1"),
        (table(0, 1, -100, 2), "-100"),
        (table(0, 1, "NA", 2), "NA"),
        (table("0.0", "1.0", "nan", "2.0"), "nan"),
        (table(0, 1, "#N/A", 2), "#N/A"),
    ],
)
def test_a_mark_of_a_missing_label_gets_a_note_and_can_be_skipped(
    read: Any, content: str, mark: str
) -> None:
    labels, said = read(content)
    assert labels == ["0", "1", mark, "2"]
    assert f'The label "{mark}" (1 example, from line ' in said
    assert "pass --skip_labels " in said

    labels, said = read(content, "--skip_labels", mark)
    assert labels == ["0", "1", "2"]
    assert (said.count("Note"), "left out 1 example of" in said) == (1, True)
    assert "Note" not in read(content, "--labels", f"0,1,2,{mark}")[1]


@pytest.mark.parametrize("labels", [[-1, 1], [-2, -1, 0, 1, 2]], ids=str)
def test_a_scale_with_negative_steps_gets_no_note(read: Any, labels: list[int]) -> None:
    assert "Note" not in read(table(*labels))[1]


def test_empty_labels_are_skipped_only_on_request(read: Any) -> None:
    for content in table("a", "", "NA", "b"), objects("a", None, "NA", "b"):
        assert "--skip_labels ''" in read(content, code=REFUSED)[1]
        assert read(content, "--skip_labels", "", "--skip_labels", "na")[0] == ["a", "b"]


def test_skipping_or_renaming_a_code_leaves_its_neighbour(read: Any) -> None:
    assert read(table(*CODES), "--skip_labels", "250.0")[0] == CODES[1:]
    assert read(table(*CODES), "--label_map", "250.00=x")[0] == ["250.0", "x", *CODES[2:]]


def test_labels_are_renamed_all_at_once(read: Any) -> None:
    labels, said = read(table("1.0", "2.0", "3.0"), "--label_map", "1=2,2=1,4=x")
    assert (labels, "No example has these labels of --label_map: 4." in said) == (
        ["2", "1", "3"],
        True,
    )
    assert read(objects(["a", "b"]), "--label_map", "a=b")[0] == [["b"]]
    assert "is not a pair such as" in read(table("a"), "--label_map", "a", code=USAGE)[1]


def test_an_upload_reads_labels_as_training_does(pith: Any, server: Any) -> None:
    flags = ["--labels", "neg,pos", "--skip_labels", "NA"]
    key = pith("datasets", "upload", "-", *flags, feed=objects([0, 1], "NA", [1, 0])).stdout.strip()
    assert [example.label for example in server.trainer.datasets[key]] == ["pos", "neg"]

    stored = ["train", "--base", "b", "--output", "m", "--dataset", key]
    assert "pith datasets upload" in pith(*stored, *flags, code=REFUSED).stderr
    pith(*stored, "--head", "regression")
    assert sent(server)["head"] == "HEAD_REGRESSION"
