"""A cell's text and a file's rows arrive as they were written, or the user is told."""

import csv
import io
import json
import random
from typing import Any

import pytest

from tests.client.command.support import REFUSED, parsed

ONE_BAD_BYTE = (
    b"id,text,label\n1,it\x92s cold,neg\n"
    + "2,très bon café,pos\n3,plain good,pos\n4,很好吃,pos\n".encode()
)
RUSSIAN = "id,text,label\n1,Суп был холодный,плохо\n2,Отличный фильм,хорошо\n"
PREDICT = ["predict", "--input", "-", "--json", "--concurrency", "1"]


def texts_of(server: Any) -> list[str]:
    return [request.input.text for request in server.requests]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("columns", [["text"], ["text", "id"], ["id", "text"]], ids="-".join)
def test_cells_are_those_that_pythons_csv_module_reads(
    pith: Any, server: Any, ending: str, columns: list[str]
) -> None:
    draw = random.Random(0)
    pieces = ["a", "é", " ", ",", '"', "\n", "\r", "\r\n", "\t", "\ufeff", "\u2028"]
    table = io.StringIO()
    writer = csv.DictWriter(table, columns, lineterminator=ending, quoting=csv.QUOTE_ALL)
    writer.writeheader()
    for number in range(100):
        text = "x".join("".join(draw.choices(pieces, k=draw.randrange(5))) for _ in range(2))
        writer.writerow({name: text if name == "text" else number for name in columns})
    pith(*PREDICT, feed=table.getvalue().encode())
    rows = csv.DictReader(io.StringIO(table.getvalue(), newline=""))
    assert texts_of(server) == [row["text"] for row in rows]


def test_a_span_after_a_windows_line_break_marks_the_word_that_was_meant(
    pith: Any, server: Any
) -> None:
    feed = (
        b'text,explanations\r\n"Cold soup.\r\n\r\nI hated it.",'
        b'"[{""spans"":[{""start"":16,""end"":21}]}]"\r\n'
    )
    pith("score", "--input", "-", feed=feed)
    [request] = server.requests
    [span] = request.explanations[0].spans
    assert request.input.text[span.start : span.end] == "hated"


@pytest.mark.parametrize(
    ("content", "texts", "note"),
    [
        ("id,text\n1,a\n,\n2,b\n,\n", ["a", "b"], "Empty rows skipped in {}: 2, from line 3."),
        ('text\na\n\n""\nb\n\n', ["a", "b"], "Empty rows skipped in {}: 2, from line 3."),
        ("id,text\n1,a\nid,text\n2,b\n", ["a", "b"], "header skipped in {}: 1, from line 3."),
        (
            'id,text\n1,"Jaws\n2,b\n3,a 5"\n',
            ["Jaws\n2,b\n3,a 5"],
            "could each be a row in {}: 1, from line 2. If those quotes are text, pass --no_quotes",
        ),
        (
            'id\ttext\n1\t"Jaws\n\n3\ta 5"\n',
            ["Jaws\n\n3\ta 5"],
            "could each be a row in {}: 1, from line 2.",
        ),
        ("id, text\n1, a\n", ["a"], "The header of {} has spaces around its names"),
    ],
)
def test_rows_are_not_skipped_joined_or_trimmed_silently(
    pith: Any, server: Any, content: str, texts: list[str], note: str
) -> None:
    assert note.format("standard input") in pith(*PREDICT, feed=content.encode()).stderr
    assert texts_of(server) == texts


def test_blank_lines_and_ordinary_line_breaks_need_no_note(pith: Any) -> None:
    assert pith(*PREDICT, feed=b'id,text\n\n1,"a\nb"\n\n2,c\n\n').stderr == ""


def test_one_bad_byte_is_blamed_on_its_own_line(train: Any, pith: Any, server: Any) -> None:
    complaint = r'pith: Line 2 of standard input is not UTF-8: "it\x92s cold". But line 3 has UTF-8'
    examples, said = train(ONE_BAD_BYTE, code=REFUSED)
    assert (examples, complaint in said, said.count("pith: ")) == ([], True, 1)

    said = train(ONE_BAD_BYTE, "--encoding", "utf-8", code=REFUSED)[1]
    assert 'line 2: The row is not valid utf-8: "it\ufffds cold"' in said
    assert "has 1 bad line" in said

    assert complaint in pith(*PREDICT, feed=ONE_BAD_BYTE, code=REFUSED).stderr
    assert texts_of(server) == ["it’s cold", "très bon café", "plain good", "很好吃"]


def test_a_bad_byte_far_into_a_later_row_is_shown(pith: Any) -> None:
    feed = ("text\né\n" + "é" * 100).encode() + b"\x92" + b"z" * 100 + b"\nb\n"
    result = pith(*PREDICT, feed=feed, code=REFUSED)
    assert [answer.get("error", {}).get("line") for answer in parsed(result)] == [None, 3, None]
    assert rf'"…{"é" * 7}\x92{"z" * 32}…". But line 2 has UTF-8 text' in result.stderr


def test_another_code_page_shows_how_it_was_read_and_the_flag_mends_it(train: Any) -> None:
    content = RUSSIAN.encode("cp1251")
    misread = "Суп был холодный".encode("cp1251").decode("cp1252")
    said = train(content)[1]
    assert f'read as windows-1252, which gives "{misread}"' in said
    assert "--encoding" in said
    examples, said = train(content, "--encoding", "cp1251")
    assert examples == [("Суп был холодный", "плохо"), ("Отличный фильм", "хорошо")]
    assert "Note" not in said


def test_bytes_that_windows_1252_lacks_are_refused(train: Any) -> None:
    said = train("text,label\n良い、,1\n".encode("shift_jis"), code=REFUSED)[1]
    assert "line 2: The row is neither UTF-8 nor windows-1252" in said


def test_utf_16_without_its_mark_is_read_once_it_is_named(train: Any) -> None:
    content = "text,label\né,1\n".encode("utf-16-be")
    assert train(content, "--encoding", "utf-16be")[0] == [("é", "1")]


@pytest.mark.parametrize("indent", [None, 1])
def test_a_json_array_gives_what_pythons_json_module_reads(
    pith: Any, server: Any, indent: int | None
) -> None:
    draw = random.Random(0)
    rows = [
        {"id": i, "x": [{"text": "}"}], "text": "".join(draw.choices('{}[]",\\\n🦊', k=8))}
        for i in range(100)
    ]
    answers = parsed(pith(*PREDICT, feed=json.dumps(rows, indent=indent).encode()))
    assert [answer["id"] for answer in answers] == list(range(100))
    assert texts_of(server) == [row["text"] for row in rows]


@pytest.mark.parametrize(("indent", "line"), [(None, 2), (1, 5)])
def test_a_bad_object_of_an_array_is_named_and_the_rest_go_on(
    pith: Any, server: Any, indent: int | None, line: int
) -> None:
    feed = json.dumps([{"text": "a"}, {"text": None}, {"text": "c"}], indent=indent).encode()
    said = pith(*PREDICT, feed=feed, code=REFUSED).stderr
    assert f'line {line}: The field "text" holds a JSON null' in said
    assert ("each was numbered as a line" in said) == (indent is None)
    assert texts_of(server) == ["a", "c"]


ROW = '{"text": "a", "label": 1}'


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        (f"[{ROW},\n{ROW}", "its array is never closed"),
        (f"[{ROW},\n{ROW[:-1]}", "the object that starts on line 2 never ends"),
        (f'[{ROW},\n ["a", 1]]', "line 2 has something other than an object at byte 2"),
        (f'{{\n"data": [{ROW}]\n}}', """take them out with: jq -c '.["data"][]'"""),
        ('{"text": {"0": "a"}, "label": {"0": 1}}', 'to_json(orient="records")'),
        (
            '{"text":"great film","label":"pos","stars":NaN}',
            "line 1: JSON has no NaN or Infinity (byte 44). Write null, as pandas' to_json does, "
            "or convert the file with: jq -c .",
        ),
        ('{"text":"a","label":"pos","stars":-Infinity}', "JSON has no NaN or Infinity"),
        (r'{"text":"great film \ud83d","label":"pos"}', r'film \ud83d","label":"pos"}". Delete'),
        (r'{"text":"\ude00 film","label":"pos"}', "line 1: A text holds half a character"),
        pytest.param("[" + f"{ROW}," * (2 << 20), "jq -c '.[]'", id="long"),
    ],
)
def test_json_that_cannot_be_read_gets_its_remedy(train: Any, content: str, remedy: str) -> None:
    examples, said = train(content, code=REFUSED)
    assert (examples, remedy in said) == ([], True), said
