"""Training examples from lists, DataFrames and files."""

import contextlib
import csv
import json
import random

import numpy
import pandas
import pytest

from tests.support.api import pith

ROWS = [('A "warm",\r\nfunny; film', "pos"), (" Très\u2028plat 🦊", "neg")]
FRAME = pandas.DataFrame(ROWS, columns=["text", "label"])
OBJECTS = FRAME.to_dict("records")


def read(data, **options):
    return [
        (*filter(None, (e.input.text, e.input.text_pair)), e.label or list(e.labels.labels))
        for e in pith.read_examples(data, **options)
    ]


def labels_of(values, **options):
    return [label for _, label in read([("a", value) for value in values], **options)]


@pytest.fixture
def file(tmp_path):
    def write(contents, name="data.csv"):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return tmp_path / name

    return write


def test_every_form_in_memory_gives_the_same_examples():
    for data in (
        ROWS,
        iter(ROWS),
        OBJECTS,
        FRAME,
        FRAME.astype("category"),
        FRAME[["label", "text"]].itertuples(),
        pith.read_examples(ROWS),
    ):
        assert read(data) == ROWS
    pairs = pandas.DataFrame({"premise": ["a"], "hypothesis": ["b"], "y": [1]})
    names = {"text_field": "premise", "pair_field": "hypothesis", "label_field": "y"}
    assert read(pairs, **names) == read([("a", "b", 1)]) == [("a", "b", "1")]


@pytest.mark.parametrize(
    "contents",
    [
        FRAME.to_csv(),
        FRAME.to_csv(index=False, sep="\t"),
        "\ufeff" + FRAME.to_csv(index=False, sep=";", lineterminator="\r\n"),
        "Our reviews\n\n" + FRAME.to_csv(index=False, header=["Text", "LABEL "]) + ",\n\n",
        FRAME[:1].to_csv(index=False) + FRAME[1:].to_csv(index=False),
        FRAME.to_json(orient="records", lines=True, force_ascii=False) + "\r\n",
        "\ufeff" + json.dumps([row | {"stars": float("nan")} for row in OBJECTS], indent=1),
    ],
)
def test_files_as_they_are_saved_give_the_same_examples(file, contents):
    assert read(file(contents)) == ROWS


def test_in_a_tsv_file_of_whole_lines_quotes_are_text_unless_they_enclose_a_cell(file):
    texts = ['"It starts well', '"Jaws" is good', 'and ends badly"']
    lines = ["text\tlabel", *(f"{text}\tx" for text in texts), '"a ""b"""\tx']
    assert [text for text, _ in read(file("\n".join(lines)))] == [*texts, 'a "b"']


def test_another_encoding_is_named_and_then_read(file):
    path = file("text,label\nok,a\nСуп,b\n".encode("cp1251"))
    with pytest.raises(ValueError, match="Line 3 of .*data.csv is not utf-8"):
        read(path)
    assert read(path, encoding="cp1251") == [("ok", "a"), ("Суп", "b")]


@pytest.mark.parametrize(
    ("contents", "complaint"),
    [
        ("", "no header with 'text' and 'label'"),
        ("text,label\n", "no examples"),
        ("text,label,Label\na,b,c\n", "several fields are named 'label'"),
        ('text,label\n"a\nb",x\nwarm, funny,pos\n', "line 4 of .* has 3"),
        ('text,label\na,x\n"open,y\nb,z\n', "Cannot read line 3"),
        ("text,label,notes\na,x,\nwarm, funny,pos,\n", "line 3 of .* has 4"),
        ("text,label,notes\nwarm, funny,pos,\na,x,\n", "header has 3 cells"),
        ("text,label\na,\n", "no label in line 2"),
        ('{"text": "a", "label": [0.99999, 1e-05]}', "every class"),
        ("text,label\na,\"['x', 'y']\"\n", "printed as text"),
        ('{"text": "a", "label": "x"}\n\n{"text": \n', "Line 3 of .* is not JSON"),
        ('{"text": "a", "label": "x"}\n{"sentence": "b"}', "no 'text' in line 2 .*'sentence'"),
        ('{"text": "a \\ud83d", "label": "x"}', "line 1 .* half of a surrogate pair"),
        ('{"text": "a", "label": [0, 1]}\n{"text": "b", "label": [1, 0]}', "every class"),
    ],
)
def test_what_is_ambiguous_is_an_error_that_names_its_place(file, contents, complaint):
    with pytest.raises(ValueError, match=complaint):
        read(file(contents))


def test_labels_are_read_as_their_owner_means_them():
    assert labels_of([1.0, numpy.int64(0), "1.0", 10]) == ["1", "0", "1", "10"]
    assert labels_of(["250.0", "250.00", "038.0"]) == ["250.0", "250.00", "038.0"]
    assert labels_of([3.8, numpy.True_, " x "]) == ["3.8", "true", "x"]
    assert labels_of([["b", "a"], numpy.array(["a"]), []]) == [["b", "a"], ["a"], []]
    with pytest.warns(pith.PithWarning, match="'Négatif.' is read as 'négatif'"):
        assert labels_of(["Négatif.", "négatif", "négatif"]) == ["négatif"] * 3
    with pytest.warns(pith.PithWarning):
        assert labels_of(["ok", "ｏｋ", "x2", "x²"]) == ["ok", "ok", "x2", "x²"]
    assert labels_of(["us", "US"], labels=["us", "US"]) == ["us", "US"]
    with pytest.warns(pith.PithWarning, match="missing") as caught:
        labels_of([0, -1])
    assert caught[0].filename == __file__
    with pytest.raises(TypeError, match="b'pos'"):
        labels_of([b"pos"])
    with pytest.raises(ValueError, match="no label in row 'y'"):
        read(pandas.DataFrame({"text": ["a", "b"], "label": [1, None]}, index=["x", "y"]))


@pytest.mark.filterwarnings("ignore")
def test_any_file_is_read_or_refused_and_what_csv_writes_comes_back(tmp_path):
    draw, path = random.Random(0), tmp_path / "data"
    parts = [*',;\t|"\r\n {}[]:\\\0é', "text", "label", "text,label\n", '{"text":"a","label":', "1"]
    for _ in range(1000):
        path.write_bytes("".join(draw.choices(parts, k=draw.randrange(12))).encode())
        with contextlib.suppress(ValueError, TypeError):
            assert read(path)
        rows = [("x" + "".join(draw.choices(parts, k=4)), "y") for _ in range(2)]
        # With tabs in its cells too, each line of a TSV file could pass for a row.
        delimiter = draw.choice(",;|" if any("\t" in text for text, _ in rows) else ",;|\t")
        with path.open("w", newline="", encoding="utf-8") as out:
            csv.writer(out, delimiter=delimiter).writerows([("text", "label"), *rows])
        assert read(path) == rows
