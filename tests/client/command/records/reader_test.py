"""Files as people save them, read by the real command."""

import json

import pytest

from tests.client.command.support import REFUSED, lines_of, parsed

CLEAN = 'id,text,label\n1,"Café, ""so"" good",1\n2,"two\nlines",0\n'
EXAMPLES = [('Café, "so" good', "1"), ("two\nlines", "0")]
SEMICOLONS = 'id;text;label\n1;"Café, ""so"" good";1\n2;"two\nlines";0\n'
OBJECTS = [{"text": EXAMPLES[0][0], "label": 1.0}, {"text": EXAMPLES[1][0], "label": "0"}]
JSON = lines_of(*OBJECTS).decode()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        CLEAN.encode("utf-32"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n").replace("two\r", "two"),
        CLEAN.replace("\n", "\r").replace("two\r", "two\n"),
        SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
        "sep=:\n" + SEMICOLONS.replace(";", ":"),
        "\nReviews, 2024;;\n;;\n" + SEMICOLONS + ";;\n\n",
        CLEAN.replace("id,text,label", '"ID", Text ,LABEL\u00a0,,'),
        CLEAN.replace(",1\n", ", 1.0 ,\nid,text,label\n"),
        CLEAN.replace(",1\n", ",1.000e+00\n"),
        JSON,
        JSON.encode("utf-16"),
        json.dumps(OBJECTS),
        json.dumps(OBJECTS, indent=1).replace("\n", "\r\n").encode("utf-8-sig"),
        "\n".join(json.dumps(row, indent=2) for row in OBJECTS),
    ],
)
def test_an_ordinary_file_gives_the_examples_of_a_clean_one(train, content):
    assert train(content)[0] == EXAMPLES


def test_characters_survive_the_edges_of_reads(train):
    text = "a🦊" * 50_000
    assert train(f"text,label\n{text},1".encode("utf-16"))[0] == [(text, "1")]


def test_what_had_to_be_inferred_is_said(train):
    _, said = train(("Reviews\n" + CLEAN).encode("cp1252"))
    assert "is on line 2; what is above it was skipped" in said
    assert "Line 3 of standard input is not UTF-8, so the file was read as windows-1252" in said
    assert "Note" not in train(CLEAN)[1]


def test_flags_override_what_the_file_shows(train):
    flags = [
        "--encoding",
        "cp1251",
        "--delimiter",
        "~",
        "--no_quotes",
        "--text_field",
        "текст",
        "--label_field",
        "y",
    ]
    assert train('текст~y\n"да"~1\n'.encode("cp1251"), *flags)[0] == [('"да"', "1")]


def test_quotes_that_do_not_pair_up_are_text_in_tsv(train):
    texts = ['"Jaws" is good', '" never closed', 'a 5" disk']
    content = "text\tlabel\n" + "".join(f"{text}\t1\n" for text in texts)
    assert train(content)[0] == [(text, "1") for text in texts]


def test_only_a_quote_at_the_start_of_a_cell_opens_it(train):
    content = 'text,label\n a 5" disk ,1\n  " b, ""c"" "  ,1\n"d,\n\n,e",1\n'
    assert [text for text, _ in train(content)[0]] == [' a 5" disk ', ' b, "c" ', "d,\n\n,e"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            "Title\nreview;stars\na;1\n",
            "(line 2 has: review, stars). Name another with --text_field",
        ),
        ("text,stars\na,1\n", "(line 1 has: text, stars). Name another with --label_field"),
        ("Text,TEXT,label\na,b,1\n", 'The column "text" appears twice'),
        ("text,label\na,1\ngood, long,1\n", "line 3: The row has 3 cells but the header names 2"),
        ("text,label\nbroken\nline,1\n", 'line 2: The row has no cell for "label"'),
        ('text,label\n"Jaws" is good,1\n', "line 2: Cell 1 starts with a quote"),
        ('text,label\n"open,1\nb,0\n', "line 2: A quote is never closed"),
        ('text\tlabel\n"a\t1\nb"\t0\n', "line 2: This row is either"),
        ("text,label\na, \n", "line 2: The label is empty"),
        ("text,label\n,1\n", "line 2: The text is empty"),
        (lines_of({"text": "a", "label": None}), "line 1: The label is empty"),
        (
            lines_of({"text": "a", "label": {"x": 1}}),
            'line 1: The field "label" holds a JSON object',
        ),
        ("text,label\n", "holds no examples"),
    ],
)
def test_an_unclear_file_gets_its_line_and_cause_and_nothing_is_sent(train, server, content, cause):
    assert cause in train(content, code=REFUSED)[1]
    assert server.trainer.chunks == []


def test_many_bad_lines_are_counted_and_only_the_first_shown(train):
    said = train("text,label\n" + "a,\n" * 50, code=REFUSED)[1]
    assert (said.count("The label is empty"), "has 50 bad lines" in said) == (10, True)


def test_other_commands_read_tables_and_go_on_after_a_bad_row(pith, server):
    feed = b"ID;Text;Text Pair\n7;a;b\n8;x;y;z\n9;c;\n"
    answers = parsed(
        pith("predict", "--input", "-", "--json", "--concurrency", "1", feed=feed, code=REFUSED)
    )
    assert [answer.get("id") or answer["error"]["line"] for answer in answers] == ["7", 3, "9"]
    assert [(request.input.text, request.input.text_pair) for request in server.requests] == [
        ("a", "b"),
        ("c", ""),
    ]


def test_one_column_keeps_its_commas(pith, server):
    pith("predict", "--input", "-", feed=b"text\nlong, but good\n")
    assert server.requests[0].input.text == "long, but good"
