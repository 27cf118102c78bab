"""What `pith audit` finds in models whose every answer is known."""

import itertools
import json
import random

import pytest
from scipy import stats

from tests.client.command.audit.bag_server import PLAIN, reviews
from tests.client.command.experiment import the
from tests.client.command.pages.page import MARKUP, Page
from tests.client.command.support import HOSTILE, NOT_FOUND, REFUSED, USAGE, is_inert


def words(results, label, kind="words"):
    return the(results["labels"], label=label)[kind]


def texts(entries):
    return [entry["text"] for entry in entries]


def removed_by(call):
    words = zip(call.input.text.split(), call.explanations[0].importances, strict=True)
    return [word for word, gone in words if gone]


def predicted(server, record, model="old", without=None):
    kept = [word for word in record["text"].split() if word != without]
    return "pos" if server.logit(model, kept) > 0 else "neg"


def test_a_word_is_counted_and_tested_as_brute_force_does(server, audit):
    server.weights["old"]["zeroa"] = 2.5
    records = reviews(120, ["zeroa"])
    audit.write(records)
    results = audit()
    assert set(texts(words(results, "pos"))) == {"good", "fine", "zeroa"}
    assert set(texts(words(results, "neg"))) == {"bad", "dull"}
    found = the(words(results, "pos"), text="zeroa")
    holders = [each for each in records if "zeroa" in each["text"]]
    assert found["occurs"] == len(holders)

    holders = [each for each in holders if predicted(server, each) == "pos"]
    lost = [each for each in holders if predicted(server, each, without="zeroa") == "neg"]
    hosts = [x for x in records if predicted(server, x) == "neg" and "zeroa" not in x["text"]]
    gained = [x for x in hosts if predicted(server, {"text": x["text"] + " zeroa"}) == "pos"]
    assert len(lost) <= found["decides"] <= len(holders)
    for test, changed, tried in (("removed", lost, holders), ("inserted", gained, hosts)):
        share = found[test]["changed"]
        assert 0 < share["count"] == len(changed) < share["of"] == len(tried)
        wilson = stats.binomtest(share["count"], share["of"]).proportion_ci(method="wilson")
        assert (share["low"], share["high"]) == pytest.approx(tuple(wilson))
    assert found["confirmed"]
    for example in found["examples"]:
        assert example["words"] == ["zeroa"]
        record = records[example["line"] - 1]
        assert (example["id"], example["text"]) == (record["id"], record["text"])


def test_the_control_is_paired_and_has_ordinary_words(server, audit):
    audit.write(reviews(60))
    found = the(words(audit("--trials", "12"), "pos"), text="good")["inserted"]
    wins = found["changed"]["count"]
    assert (wins, found["control"]["count"], found["control"]["of"]) == (wins, 0, 12)
    assert found["p"] == pytest.approx(stats.binomtest(wins, wins, alternative="greater").pvalue)
    originals = {tuple(sorted(each["text"].split())) for each in reviews(60)}
    added = set()
    for request in server.calls("Predict"):
        sent = request.input.text.split()
        places = [i for i in range(7) if tuple(sorted(sent[:i] + sent[i + 1 :])) in originals]
        assert places
        added.add(sent[places[0]])
    assert added > {"good", "bad"}
    assert added & set(PLAIN)


def test_a_word_that_does_no_more_than_its_control_is_not_confirmed(audit):
    audit.write(reviews(8))
    results = audit()
    assert words(results, "pos")
    assert not any(word["confirmed"] for word in words(results, "pos"))
    assert "no word's effect was confirmed" in audit.last.stdout


def test_a_repeated_text_is_one_trial(audit):
    audit.write([{"text": "it is good"}, {"text": "it is bad"}] * 12)
    (word,) = words(audit(), "pos")
    assert [word[test]["changed"]["of"] for test in ("removed", "inserted")] == [1, 1]
    assert (word["decides"], word["confirmed"]) == (12, False)


def test_a_rare_word_that_only_its_removal_speaks_for_is_not_refuted(server, audit):
    server.weights["old"] = {"zork": 3, "bad": -6}
    texts_of = [" ".join(each) for each in itertools.permutations(PLAIN, 2)]
    audit.write({"text": f"{text} {'zork' if i < 7 else 'bad'}"} for i, text in enumerate(texts_of))
    word = the(words(audit(), "pos"), text="zork")
    assert (word["inserted"]["changed"]["count"], word["confirmed"]) == (0, False)


def test_with_trials_enough_such_a_word_is_set_aside(server, audit):
    server.padding = "film"
    audit.write(reviews(260))
    for label in audit()["labels"]:
        assert "film" in texts(label["refuted"])
        assert "film" not in texts(label["words"])


@pytest.mark.parametrize(
    ("form", "text"), [("Not {} at all", "not … all"), ("{} not all", "not all")]
)
def test_words_that_only_act_together_are_a_phrase(server, audit, form, text):
    server.weights["old"]["not", "all"] = 9
    joined = [{"text": form.format(word) + " is it so"} for word in PLAIN]
    audit.write([*reviews(40), *joined, {"text": "all the bad is"}, {"text": "is not bad"}])
    found = words(audit(), "pos", "phrases")[0]
    assert (found["text"], found["decides"], found["occurs"]) == (text, 12, 12)
    for test in (found["removed"], found["inserted"]):
        assert test["changed"]["count"] == test["changed"]["of"] > 2 * test["control"]["count"]
    first, second = ("Not", "all") if "…" in text else ("not", "all")
    sent = [request.input.text.split() for request in server.calls("Predict")]
    both = [text for text in sent if {first, second} <= set(text) and "bad" not in text]
    in_order = sum(text.index(first) < text.index(second) for text in both)
    # The pair that the two words rank by is tested too, and that one goes in either way round.
    assert in_order - (len(both) - in_order) > found["inserted"]["changed"]["of"] / 2


def test_a_word_that_no_set_holds_is_found_through_the_word_that_needs_it(server, audit):
    server.weights["old"] |= {"left": 1.2, ("left", "right"): 9}
    draw = random.Random(0)
    added = [["left", "right"], ["left"], ["right"], []]
    lines = [[*each["text"].split(), *draw.choice(added)] for each in reviews(240)]
    audit.write([{"text": " ".join(draw.sample(line, len(line)))} for line in lines])
    # "left" is enough by itself, and is the first to be tried for a flip.
    server.order = lambda word: word != "left"
    results = audit()
    assert set(texts(words(results, "pos")[:2])) == {"left", "right"}
    right = the(words(results, "pos"), text="right")
    assert (right["decides"], right["pair"], right["confirmed"]) == (0, "left + right", True)
    pair = words(results, "pos", "phrases")[0]
    both = sum({"left", "right"} <= set(line) for line in lines)
    assert (pair["text"], pair["occurs"]) == ("left + right", both)
    assert not set(texts(words(results, "pos"))) & set(PLAIN)


@pytest.mark.parametrize("top", ["10", "1"])
def test_a_pair_that_does_little_more_than_one_word_confirms_nothing(server, audit, top):
    server.weights["old"] = {"good": 3, "dull": -1.5, "poor": -3.2, "bad": -6}
    server.weights["old"]["good", "rider"] = 0.5
    counts = {"good rider": 40, "good bad": 8, "dull": 40, "poor": 10, "bad rider": 20}
    added = [text for text, count in counts.items() for _ in range(count)]
    plain = map(" ".join, itertools.permutations(PLAIN, 3))
    audit.write({"text": f"{text} {each}"} for text, each in zip(plain, added, strict=False))
    label = the(audit("--top", top)["labels"], label="pos")
    assert ["rider"] in map(removed_by, server.calls("Score"))
    assert (texts(label["words"]), label["phrases"]) == (["good"], [])
    with_both = the(label["refuted"], text="good … rider")["inserted"]["changed"]
    alone = label["words"][0]["inserted"]["changed"]
    assert with_both["low"] < alone["count"] / alone["of"] < with_both["count"] / with_both["of"]


def test_a_word_of_the_pair_is_put_into_the_pair(server, audit):
    audit.write([{"text": "Café ☕ film", "text_pair": each["text"]} for each in reviews(30)])
    example = the(words(audit(), "pos"), text="good")["examples"][0]
    assert (example["text"], example["words"]) == ("Café ☕ film", ["good"])
    assert {request.input.text for request in server.calls("Predict")} == {"Café ☕ film"}
    # Nor does the control remove a word of the other text.
    assert not any(any(each.explanations[1].importances[:3]) for each in server.calls("Score"))


def test_errors_their_words_and_doubtful_labels(server, audit):
    server.weights["old"]["zeroa"] = 2.5
    records = [*reviews(80, ["zeroa"]), {"text": "good and fine", "label": "Neg"}]
    audit.write([*records, {"text": "good"}, {"text": "bad", "label": "other"}])
    results = audit()
    errors = results["errors"]
    wrong = [each for each in records if predicted(server, each) != each["label"].lower()]
    assert (errors["correct"]["count"], errors["correct"]["of"]) == (81 - len(wrong), 81)
    assert errors["confusions"] == [{"label": "neg", "prediction": "pos", "count": len(wrong)}]
    assert (errors["words"][0]["text"], errors["words"][0]["errors"]) == ("zeroa", len(wrong) - 1)
    (suspect,) = errors["suspect_labels"]["examples"]
    assert (suspect["line"], suspect["label"], suspect["prediction"]) == (81, "neg", "pos")
    assert any("1 input" in note and "other" in note for note in results["notes"])


def test_labels_are_optional_and_can_be_mapped_or_skipped_without_asking_again(server, audit):
    audit.write([{"text": each["text"]} for each in reviews(40)])
    assert "errors" not in audit()
    audit.write([each | {"label": 1 + (each["label"] == "pos")} for each in reviews(40)])
    server.requests.clear()
    assert "errors" not in audit()
    assert "--label_map '1=neg,2=pos'" in audit.last.stderr
    assert audit("--label_map", "1=neg,2=pos")["errors"]["correct"]["count"] == 40
    skipped = audit("--label_map", "2=pos", "--skip_labels", "1")
    assert [label["predictions"] for label in skipped["labels"]] == [0, skipped["inputs"]]
    assert "never predicts neg" in audit.last.stdout
    assert server.calls("Why") == []


def test_predictions_that_hang_on_one_word_on_punctuation_or_on_nothing(server, audit):
    server.weights["old"]["？！"] = 2
    lines = ["it is good", "good and fine", "is it ？！", "it is", "the film", "so bad"]
    audit.write([{"text": text} for text in lines])
    fragile = {name: texts(kind["examples"]) for name, kind in audit()["fragile"].items()}
    assert fragile == {
        "on_one_word": ["it is good"],
        "on_punctuation": ["is it ？！"],
        "on_nothing": ["it is", "the film"],
    }


def test_two_models_are_compared_word_by_word(server, audit):
    server.weights["old"]["zeroa"] = 9
    records = reviews(120, ["zeroa"])
    audit.write(records)
    results = audit("--model", "old,new")
    changes = results["changes"]
    differ = [each for each in records if "zeroa" in each["text"] and each["label"] == "neg"]
    assert changes["moves"] == [{"before": "pos", "after": "neg", "count": len(differ)}]
    counts = [changes[name]["count"] for name in ("changed", "fixed", "broken")]
    assert counts == [len(differ), len(differ), 0]
    word = the(changes["words"], text="zeroa")
    before, after = (word[when]["inserted"]["changed"] for when in ("before", "after"))
    assert (before["count"], after["count"], word["after"]["decides"]) == (before["of"], 0, 0)
    assert after["of"] > 0
    assert "zeroa" in texts(words(results, "pos"))
    assert "zeroa" not in texts(words(results["second"], "pos"))
    assert 'It relies less on "zeroa".' in audit.last.stdout
    assert "From old to new" in Page((audit.output / "report.html").read_text()).texts("h2")[0]


@pytest.mark.parametrize(
    ("labels", "flags", "field"),
    [
        (["spam"], [], lambda positive: int(positive)),
        (["spam"], [], lambda positive: "spam" if positive else "ham"),
        (["spam"], ["--threshold", "0.5"], lambda positive: 3.8 if positive else 0.4),
        (
            ["ham", "eggs", "spam"],
            ["--target", "spam", "--label_separator", ";"],
            lambda positive: "eggs;spam" if positive else "eggs",
        ),
        (["ham", "eggs", "spam"], ["--target", "spam"], lambda positive: ["spam"][:positive]),
    ],
)
def test_a_threshold_decides_between_a_label_and_its_absence(server, audit, labels, flags, field):
    server.head = "HEAD_REGRESSION" if "--threshold" in flags else "HEAD_SIGMOID"
    server.labels = labels
    audit.write([each | {"label": field(each["label"] == "pos")} for each in reviews(40)])
    results = audit(*flags)
    assert set(texts(words(results, "not spam"))) == {"bad", "dull"}
    removed = the(words(results, "spam"), text="good")["removed"]["changed"]
    assert removed["count"] == removed["of"] > 0
    assert results["errors"]["correct"]["count"] == 40


@pytest.mark.parametrize(
    ("head", "flags", "code", "remedy"),
    [
        ("HEAD_SIGMOID", [], REFUSED, "Name one with --target"),
        ("HEAD_SIGMOID", ["--target", "Pos"], REFUSED, 'has no label "Pos"'),
        ("HEAD_SOFTMAX", ["--replace", "marginalize"], REFUSED, "another --replace"),
        ("HEAD_REGRESSION", [], REFUSED, "Give it a --threshold"),
        ("HEAD_SOFTMAX", ["--target", "pos"], REFUSED, "Leave --target out"),
        ("HEAD_SOFTMAX", ["--model", "other"], NOT_FOUND, "No such model"),
        ("HEAD_SOFTMAX", ["--model", "a,b,c"], USAGE, "at most two"),
    ],
)
def test_a_question_without_an_answer_is_refused_at_once(server, audit, head, flags, code, remedy):
    server.head = head
    audit(*flags, code=code)
    assert remedy in audit.last.stderr
    assert not audit.output.exists()


def test_bad_lines_are_left_out_and_warnings_are_noted_once(server, audit):
    server.warnings = [{"reason": "MARKER_READ_AS_TEXT", "message": "A marker was split."}]
    audit.write([{"text": " "}, {"text": "a " * 300}, {"other": 1}, *reviews(10)])
    results = audit()
    assert (results["inputs"], results["left_out"]["count"]) == (10, 3)
    assert [each["line"] for each in results["left_out"]["first"]] == [1, 2, 3]
    assert "--truncate" in results["left_out"]["first"][1]["cause"]
    assert audit.last.stderr.count("A marker was split.") == 1
    assert audit() == results
    audit.write([{"text": " "}])
    audit(code=REFUSED)
    assert "Every input was left out" in audit.last.stderr


def test_the_page_opens_with_a_summary_and_plots_and_text_stays_text(server, audit):
    word = MARKUP.lower() + HOSTILE
    server.weights["old"][word] = 9
    server.labels = ["neg" + HOSTILE, MARKUP]
    long = {"text": "so " * 90 + "x" * 500 + f" é {word} " + "y" * 500, "id": MARKUP}
    audit.write([long, *({"text": each["text"]} for each in reviews(60, [word]))])
    results = audit("--json")
    assert json.loads(audit.last.stdout) == results
    example = the(words(results, MARKUP), text=word)["examples"][0]
    assert (example["text"][0], example["text"][-1], example["words"]) == ("…", "…", [word])
    assert len(example["text"]) < 410
    assert is_inert(audit.last.stdout)
    audit()
    assert is_inert(audit.last.stdout + audit.last.stderr)

    page = Page((audit.output / "report.html").read_text())
    order = [element["tag"] for element in page.elements]
    assert page.texts("h2")[0] == "Summary of old"
    assert order.index("li") < order.index("figure") < order.index("table")
    assert any(mark.startswith(MARKUP.lower()) for mark in page.marked("for"))
    assert page.isolated(MARKUP.lower())
