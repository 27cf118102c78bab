"""The pages: that of `pith explain --html`, and the reports of `pith evaluate`."""

import os
from html.parser import HTMLParser

import pytest

from tests.client.command.experiment import GROUPS, having
from tests.client.command.support import HOSTILE, REFUSED, UNAVAILABLE, is_inert, lines_of, parsed
from tests.client.command.toy_server import reviews, weight

MARKUP = "</title></style></svg><script>alert(1)</script>\"'><img/src/onerror>&amp;<!--"
ELEMENTS = {
    *("html", "head", "meta", "title", "style", "body", "h1", "h2", "h3", "p", "ul", "li", "div"),
    *("span", "section", "strong", "bdi", "mark", "details", "summary", "table", "thead", "tbody"),
    *("tr", "th", "td", "figure", "figcaption", "svg", "g", "path", "text"),
}
ATTRIBUTES = {
    *("lang", "charset", "http-equiv", "content", "name", "class", "style", "title", "role"),
    *("aria-label", "viewbox", "width", "height", "d", "x", "y", "dy", "text-anchor", "transform"),
}


@pytest.fixture
def server(toy):
    return toy


class Page(HTMLParser):
    """Checks, while it reads, that a page is well nested and can neither run nor fetch anything."""

    def __init__(self, source):
        super().__init__()
        self._open = []
        self.elements = []
        # Each run of text, with the tags around it.
        self.runs = []
        self.feed(source)
        self.close()
        assert self._open == []
        assert is_inert(source)
        assert "\0" not in source
        assert "url(" not in source
        [policy] = having(self.elements, **{"http-equiv": "Content-Security-Policy"})
        assert policy["content"].startswith("default-src 'none';")

    def handle_starttag(self, tag, attributes):
        assert tag in ELEMENTS
        assert dict(attributes).keys() <= ATTRIBUTES
        self.elements.append({"tag": tag, "text": ""} | dict(attributes))
        if tag != "meta":
            self._open.append(self.elements[-1])

    def handle_endtag(self, tag):
        assert self._open.pop()["tag"] == tag

    def handle_data(self, text):
        self.runs.append((text, [element["tag"] for element in self._open]))
        for element in self._open:
            element["text"] += text

    def texts(self, tag, kind=None):
        found = having(self.elements, tag=tag, **({"class": kind} if kind else {}))
        return [element["text"] for element in found]

    def isolated(self, text):
        """How often `text` is shown. It must be isolated each time."""
        places = [tags for run, tags in self.runs if text in run]
        assert all("bdi" in tags for tags in places)
        return len(places)


@pytest.fixture
def explain(pith, tmp_path):
    def run(*arguments, **options):
        result = pith("explain", "--html", tmp_path / "page.html", *arguments, **options)
        return Page((tmp_path / "page.html").read_text()), result

    return run


def test_the_marks_are_the_explanations_and_the_text_stays_whole(explain):
    text = "🦊 café\tשלום\nwitty 映画"
    page, result = explain(text, "--pair", "second", "--json")
    [reply] = parsed(result)
    chosen = [span["text"] for found in reply["explanations"] for span in found["spans"]]
    assert page.texts("mark") == chosen
    assert page.texts("bdi", "text") == [text, "second"] * 2


def test_salience_sets_each_words_colour_and_strength(explain):
    words = ["witty", "dull", "slow", "warm", "film"]
    weights = [weight("m", word) for word in words]
    weights = weights if sum(weights) > 0 else [-w for w in weights]
    metrics = "sufficiency,comprehensiveness"
    page, _ = explain(" ".join(words), "--model", "m", "--method", "lime", "--metrics", metrics)
    marks = [element for element in page.elements if "style" in element]
    assert [(mark["text"], mark["class"], mark["style"]) for mark in marks] == [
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
    assert Page(page.read_text()).texts("mark") == ["a", "a"]
    assert os.listdir(tmp_path) == ["page.html"]
