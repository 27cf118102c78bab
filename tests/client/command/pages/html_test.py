"""The pages: those of `pith why` and `pith explain`, and the reports of `pith evaluate`."""

import dataclasses
import os
import re

import pytest

from tests.client.command.experiment import GROUPS, having
from tests.client.command.explain.cases import SMALLEST, smallest_set
from tests.client.command.pages.page import MARKUP, Page
from tests.client.command.support import HOSTILE, REFUSED, UNAVAILABLE, is_inert, lines_of, parsed
from tests.client.command.toy_server import reviews, weight
from tests.client.command.why.cases import CASES, CUT_SHORT, softmax


@pytest.fixture
def server(toy):
    return toy


@pytest.fixture
def explain(pith, tmp_path):
    def run(*arguments, **options):
        result = pith("explain", "--html", tmp_path / "page.html", *arguments, **options)
        return Page((tmp_path / "page.html").read_text()), result

    return run


@pytest.fixture
def why(pith, server, tmp_path):
    def run(case):
        server.why = lambda request: case.reply()
        pith("why", case.text, *case.flags, "--html", tmp_path / "page.html")
        return Page((tmp_path / "page.html").read_text())

    return run


@pytest.mark.parametrize("name", CASES)
def test_whys_page_says_what_the_terminal_does(why, name):
    first, *rest = CASES[name].lines
    # The key comes before them, and the usage after.
    assert why(CASES[name]).texts("p")[1:-1] == [first.split("   ")[0], *rest]


def test_whys_page_shows_the_text_once_with_shading_and_both_sets(why):
    case = CASES["neighbours join into phrases"]
    page = why(dataclasses.replace(case, more={"importances": [0, 0, 0, -1, *[0] * 6, 2, 0]}))
    assert page.texts("bdi", "text") == [case.text]
    assert page.marked("kept") == ["plot", "thin", ",", "but", "two", "leads"]
    assert page.marked("removed") == ["two", "leads", "charming"]
    assert (page.marked("for"), page.marked("against")) == (["charming"], ["thin"])


def test_hostile_text_stays_text_on_whys_page(why):
    prediction = softmax(1.0) | {"label": f"label{MARKUP}{HOSTILE}"}
    case = dataclasses.replace(
        CASES["one word"],
        text=f"text{MARKUP} {HOSTILE}",
        unit=r"\S+",
        prediction=prediction,
        enough=([0], prediction),
        flip=([1], prediction),
        more={"warnings": [{"reason": "NEW", "message": f"warning{MARKUP}{HOSTILE}"}]},
    )
    page = why(case)
    assert [page.isolated(part + MARKUP) for part in ("text", "label", "warning")] == [2, 3, 1]


def test_the_text_is_shown_once_and_whole_with_each_metrics_smallest_set(explain):
    text = "🦊 café\tשלום\nwitty 映画"
    metrics = "sufficiency,comprehensiveness"
    page, result = explain(text, "--pair", "second", "--metrics", metrics, "--json")
    [reply] = parsed(result)
    sets = [[span["text"] for span in found["spans"]] for found in reply["explanations"]]
    assert page.texts("bdi", "text") == [text, "second"]
    assert (page.marked("kept"), page.marked("removed")) == (sets[0], sets[2])
    for words, cell in zip(sets, page.texts("td")[2::3], strict=True):
        assert [word for word in text.split() if word in cell] == words


def test_a_warning_is_on_the_page_with_each_input_that_has_it(server, explain):
    def warn(request, response):
        response.warnings.add(reason="NOT_COUNTERFACTUALLY_TRAINED", message="Beware.")
        if request.input.text != "b":
            response.warnings.add(**CUT_SHORT)

    server.amend = warn
    page, _ = explain("--input", "-", "--json", feed=lines_of(*({"text": t} for t in "abc")))
    assert ["Time ran out." in text for text in page.texts("section")] == [True, False, True]
    assert page.isolated("Beware.") == 1


def test_a_long_text_has_only_its_strongest_words_shaded(explain):
    words = [f"w{i}" for i in range(40)]
    page, _ = explain(" ".join(words), "--model", "m", "--method", "lime")
    strongest = sorted(words, key=lambda word: -abs(weight("m", word)))[:20]
    assert sorted(page.marked("for") + page.marked("against")) == sorted(strongest)


def test_a_salience_of_zeros_is_not_shown(server, explain):
    def clear(request, response):
        response.saliences[0].importances[:] = [0, 0]

    server.amend = clear
    page, result = explain("a b", "--method", "lime")
    assert "Salience" not in result.stdout + page.texts("body")[0]


@pytest.mark.parametrize(
    ("method", "usage", "cut_short", "doubt"),
    [
        ("lime", {"evaluations": 4}, False, None),
        ("lime", {"evaluations": 3}, False, "3 evaluations cannot rank 3 words. Raise --budget."),
        ("lime", {"evaluations": 9}, True, "the time limit came too soon."),
        ("gradient_search", {"backward_passes": 1}, True, "the time limit came too soon."),
        ("faded_gradient", {"backward_passes": 1}, True, None),
        ("guided_search", {"backward_passes": 1}, True, None),
        ("guided_search", {"evaluations": 99}, False, "the search ran without its gradient."),
    ],
)
def test_a_salience_is_charted_only_if_it_can_be_trusted(
    server, explain, method, usage, cut_short, doubt
):
    def rank(request, response):
        del response.saliences[:], response.units[:]
        response.saliences.add(importances=[1, -2, 3])
        for start in (0, 2, 4):
            response.units.add(start=start, end=start + 1)
        response.usage.CopyFrom(type(response.usage)(**usage))
        if cut_short:
            response.warnings.add(**CUT_SHORT)

    server.amend = rank
    page, result = explain("a b c", "--method", method)
    assert page.marked("against") == ([] if doubt else ["b"])
    assert ("Salience: above 0" in result.stdout) == (not doubt)
    for shown in (result.stdout, page.texts("section")[0]):
        assert re.findall(r"Salience is not shown: (.*?\.(?: Raise --budget\.)?)", shown) == (
            [doubt] if doubt else []
        )


@pytest.mark.parametrize("name", SMALLEST)
def test_smallest_sets_of_a_label_that_was_not_given_point_to_why(server, explain, name):
    reply, said, threshold = SMALLEST[name]
    server.amend = lambda request, response: response.CopyFrom(reply)
    page, result = explain("good")
    for shown in (result.stdout, page.texts("section")[0]):
        flags = f" --threshold {threshold}" if threshold else ""
        assert f"{said} To ask why not: pith why --target 'my label'{flags}" in shown
        assert shown.count("Minimal") == sum(found.count > 0 for found in reply.explanations)
        assert not any(claim in shown for claim in ("0 words", "Optimal", "Not predicted."))


def test_an_empty_set_that_is_enough_is_put_in_words(server, explain):
    def empty(request, response):
        response.explanations[0].CopyFrom(smallest_set("SUFFICIENCY", 0))
        del response.explanations[1:]
        response.target.selected = True
        response.settings.tolerance = 0.05

    server.amend = empty
    page, result = explain("good")
    for shown in (result.stdout, page.texts("section")[0]):
        assert "With every word removed, the model already loses at most 0.05." in shown
        assert not any(claim in shown for claim in ("Minimal", "Optimal", "why not"))


def test_salience_sets_each_words_colour_and_strength(explain):
    words = ["witty", "dull", "slow", "warm", "film"]
    weights = [weight("m", word) for word in words]
    weights = weights if sum(weights) > 0 else [-w for w in weights]
    metrics = "sufficiency,comprehensiveness"
    page, _ = explain(" ".join(words), "--model", "m", "--method", "lime", "--metrics", metrics)
    marks = [element for element in page.elements if "style" in element]
    assert [(mark["text"], mark["class"].split()[0], mark["style"]) for mark in marks] == [
        (word, "for" if w > 0 else "against", f"--strength:{abs(w) / max(map(abs, weights)):.2f}")
        for word, w in zip(words, weights, strict=True)
    ]


def test_many_inputs_keep_their_order_and_their_failures(explain):
    feed = lines_of(*reviews(20), {"text": "a " * 50})
    page, _ = explain("--input", "-", feed=feed, code=REFUSED)
    assert page.texts("h2") == [f"r{i}" for i in range(20)] + ["line 21"]
    assert "Not explained: It is too long." in page.texts("section")[-1]


def test_hostile_text_stays_text_in_explanations(server, explain):
    server.labels = [f"label{MARKUP}{HOSTILE}"] * 2
    feed = lines_of({"id": "id<b>\u202e", "text": f"text{MARKUP} {HOSTILE}\0"})
    page, _ = explain("--input", "-", "--method", "lime", "--model", f"model{MARKUP}", feed=feed)
    assert page.texts("bdi", "text")[0] == rf"text{MARKUP} a\x1b]0;x\x07\u009b\u202e\u2066b\x00"
    for shown in [f"text{MARKUP}", f"label{MARKUP}", f"model{MARKUP}", r"id<b>\u202e"]:
        assert page.isolated(shown) > 0


@pytest.mark.parametrize("command", ["methods", "robustness"])
def test_hostile_names_stay_text_in_reports(server, experiment, command):
    hostile = MARKUP + HOSTILE
    server.version, server.language_model = f"version{hostile}", hostile
    experiment.data = experiment.data.with_name("<b>\u202e.jsonl")
    experiment.write({"id": hostile, "text": "a " * 50, "label": f"x{hostile}"}, *reviews(2))
    result = experiment.run(command, "--model", f"group{hostile}=model{hostile}", "--model", "b")
    page = Page(experiment.report())
    for shown in [f"group{MARKUP}", f"model{MARKUP}", f"version{MARKUP}", "<b>", "x</title>"]:
        assert page.isolated(shown) > 0
    assert is_inert(result.stdout + result.stderr)
    assert experiment.results()["inputs"][0]["id"] == hostile


@pytest.mark.parametrize("command", ["methods", "robustness"])
def test_a_report_shows_every_estimate_and_test(experiment, command):
    experiment.run(command, *GROUPS, "--limit", "3")
    page = Page(experiment.report())
    cells = set(page.texts("td"))
    for comparison in experiment.results()["comparisons"]:
        for entry in comparison["estimates"] + comparison["tests"]:
            scale = 1 if entry["measure"].endswith("_woe") else 100
            mean = entry.get("mean", entry.get("difference"))
            shown = f"{mean * scale:.2f} ({entry['half_width'] * scale:.2f})"
            assert shown.replace("-0.00", "0.00") in cells
    assert len(page.texts("figure")) == 12
    paths = "".join(path["d"] for path in having(page.elements, tag="path"))
    assert "nan" not in paths
    assert "inf" not in paths


def test_a_page_that_cannot_be_written_fails_before_any_work(server, pith, tmp_path):
    result = pith("explain", "a", "--html", tmp_path / "absent" / "page.html", code=REFUSED)
    assert "No such file or directory" in result.stderr
    assert server.requests == []


def test_a_run_without_results_leaves_the_old_page(pith, closed_address, tmp_path):
    page = tmp_path / "page.html"
    page.write_text("old")
    flags = ("--server", closed_address, "--retries", "0")
    pith("explain", "a", "--html", page, *flags, code=UNAVAILABLE)
    assert page.read_text() == "old"
    pith("explain", "a", "--html", page)
    assert Page(page.read_text()).texts("mark") == ["a"]
    assert os.listdir(tmp_path) == ["page.html"]
