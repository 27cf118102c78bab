"""The `pith` command against the real server, where a fake could not stand in for it."""

import json

import pytest

REVIEW = "The plot is thin, but the two leads are charming."


@pytest.fixture
def pith(server):
    return server.pith


def test_why_says_what_is_enough_and_what_flips_it(pith, tmp_path):
    page = tmp_path / "page.html"
    lines = pith("why", REVIEW, "--model", "sst2", "--html", page).stdout.splitlines()
    assert lines[0].endswith("%.   The plot is thin, but the two leads are [charming].")
    assert lines[1].startswith('"charming" alone is enough: POSITIVE, ')
    assert lines[2].startswith('Without "charming": NEGATIVE, ')
    assert 'class="for kept removed" style="--strength:1.00"' in page.read_text()


def test_why_names_the_side_of_the_threshold_and_an_empty_input_that_agrees(pith):
    lines = pith("why", REVIEW, "--model", "reranker").stdout.splitlines()
    assert lines[0].startswith("Score 11.9%, below the threshold of 50%.")
    assert lines[1] == "An empty input gets the same decision: score 11.9%, below the threshold."
    assert lines[-1] == "No small set of words was found whose removal flips the decision."


def test_a_label_that_was_not_given_leads_from_explain_to_why_not(pith):
    asked = ["The food was great but the waiter was rude.", "--model", "sst2"]
    asked += ["--target", "POSITIVE"]
    shown = pith("explain", *asked, "--smallest", "--metrics", "comprehensiveness").stdout
    assert "POSITIVE is not the prediction" in shown
    assert "pith why --target POSITIVE" in shown
    assert "Minimal" not in shown
    verdict, flip, *_ = pith("why", *asked).stdout.splitlines()
    assert "Why not POSITIVE" in verdict
    assert flip.startswith("Without ")
    assert ": POSITIVE, " in flip


def test_the_fast_preset_is_evaluated_at_the_budget_that_the_server_gives_it(
    server, pith, tmp_path
):
    data = tmp_path / "data.jsonl"
    data.write_text(json.dumps({"text": REVIEW}))
    flags = ["--model", "bert", "--methods", "fast,faded_gradient", "--replicates", "100"]
    pith("evaluate", "methods", *flags, "--data", data, "--output", tmp_path)
    budgets = json.loads((tmp_path / "results.json").read_text())["settings"]["budgets"]
    reply = server.explain(REVIEW, model="bert", preset="PRESET_FAST")
    assert budgets["fast"] == reply.settings.budget_per_metric


def test_the_smallest_set_is_shown_with_its_proof_or_its_absence(pith, tmp_path):
    page = tmp_path / "page.html"
    flags = ["--smallest", "--metrics", "comprehensiveness", "--budget", "60", "--html", page]
    shown = pith("explain", REVIEW, "--model", "sst2", *flags).stdout
    assert "[charming]" in shown
    for text in (shown, page.read_text()):
        assert "Minimal: no smaller set changes the label when removed." in text
    assert "No set was found" in pith("explain", REVIEW, "--model", "tags", *flags).stdout


def test_only_the_window_that_was_read_is_shown(pith, tmp_path):
    page = tmp_path / "page.html"
    text = (
        "First. " + "The bus stops here. " * 9 + "Superb! " + "The bus stops here. " * 9 + "Last."
    )
    flags = ["--windows", "--max_tokens", "16", "--target", "POSITIVE", "--counts", "1"]
    shown = pith("explain", text, "--model", "sst2", *flags, "--html", page).stdout
    [line] = [line for line in shown.splitlines() if "[Superb]" in line]
    assert line.count("…") == 2
    assert "First" not in line
    assert "Last" not in line
    assert ">Superb</mark>" in page.read_text()


def test_a_search_that_stopped_early_is_marked(pith):
    shown = pith("explain", REVIEW, "--model", "tags", "--counts", "5", "--early_stopping").stdout
    assert "‡ Stopped early" in shown
    assert " unspent" in shown


def test_another_tools_importances_get_the_scores_that_score_gives_them(server, pith, tmp_path):
    good = {"text": "Cold soup but good bread", "tools": {"mine": [0.3, -1, 0.1, 0.9, 0.2]}}
    bad = [
        {"text": "Too few numbers", "tools": {"mine": [1]}},
        {"text": "Another tool", "tools": {"other": [1, 2]}},
        {"text": "No list", "tools": {"mine": "high"}},
        {"text": "Markup", "tools": {"<b>": [1]}},
    ]
    data = tmp_path / "data.jsonl"
    data.write_text("".join(json.dumps(record) + "\n" for record in [good, *bad]))
    flags = ["--model", "bert", "--methods", "guided_search@20", "--counts", "1,3"]
    flags += ["--data", data, "--output", tmp_path, "--importances_field", "tools"]
    pith("evaluate", "methods", *flags, "--replicates", "100")

    results = json.loads((tmp_path / "results.json").read_text())
    assert [bool(each["left_out"]) for each in results["inputs"]] == [False] + [True] * len(bad)
    [entry] = [score for score in results["scores"] if score["method"] == "mine"]
    sets = [{"importances": good["tools"]["mine"], "count": count} for count in (1, 3)]
    scores = server.score(good["text"], sets, model="bert").scores
    for metric in ("sufficiency", "comprehensiveness"):
        expected = sum(getattr(score, metric) for score in scores) / 2
        assert entry[metric] == pytest.approx(expected, abs=1e-5)
