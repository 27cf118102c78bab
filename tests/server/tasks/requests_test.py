"""Where a task comes from, and how a bad one is refused."""

import codecs
import json
import re
import subprocess

import grpc
import pytest

from tests.support import training
from tests.support.api import model_pb2, pith
from tests.support.checkpoints import logits_of
from tests.support.paths import ROOT
from tests.support.prompted import task
from tests.support.server import Server, failed_start, refusal, run_pith, server_command
from tests.support.small_models import load

TEXT = "the film was good"
FORM = "Review: {text}\nAnswer:"
NAMED = {
    "template": FORM,
    "labels": [{"name": "yes", "text": " good"}, {"name": "no", "text": " bad"}],
}


@pytest.mark.parametrize(
    ("model", "form", "reason", "words"),
    [
        ("llama", None, "TASK_REQUIRED", "--task"),
        ("llama", {}, "INVALID_LABELS", "no labels"),
        ("llama", task("", " a"), "INVALID_TEMPLATE", "lacks {text}"),
        ("llama", task("Answer:", " a"), "INVALID_TEMPLATE", "lacks {text}"),
        ("llama", task("{txt}", " a"), "INVALID_TEMPLATE", "{txt}"),
        ("llama", task("{text} {text}", " a"), "INVALID_TEMPLATE", "twice"),
        ("llama", task("{text} {label}", " a"), "INVALID_TEMPLATE", "{label}"),
        ("llama", task("{text} {text_pair}", " a"), "INVALID_TEMPLATE", "has none"),
        ("llama", task("good " * 1100 + "{text}", " a"), "TASK_TOO_LONG", "template"),
        ("llama", task(FORM, " good" * 1100), "TASK_TOO_LONG", "longest label"),
        (
            "llama",
            task(FORM, *(" good" * 900 + x for x in "abcdefghijk")),
            "TASK_TOO_LONG",
            "labels",
        ),
        ("llama", task(FORM + "x" * 300_000, " a"), "TEXT_TOO_LARGE", "task"),
        ("llama", task(FORM, *map(str, range(257))), "TOO_MANY_ITEMS", "task.labels"),
        ("llama", task(FORM, " a", " a"), "INVALID_LABELS", "Two labels"),
        ("llama", task(FORM, " a", ""), "INVALID_LABELS", "neither"),
        ("qwen2", task(FORM, " café", " cafe\u0301"), "INVALID_LABELS", "tell them apart"),
        ("llama", task(FORM, " a", entailment_label="x"), "CONFLICTING_FIELDS", "entailment"),
        ("nli", task("It was {}.", "a", "b"), "INVALID_TEMPLATE", "{label}"),
        ("nli", task("{text} is {label}", "a", "b"), "INVALID_TEMPLATE", "without {text}"),
        ("nli", task("{label}"), "INVALID_TEMPLATE", "no labels"),
        ("nli", task("{text}", multi_label=True), "CONFLICTING_FIELDS", "multi_label"),
        ("nli", task("{label}" + " " * 2000, *map(str, range(200))), "TEXT_TOO_LARGE", "hypothes"),
        ("reviews", task("{text}", add_special_tokens=False), "INVALID_TEMPLATE", "add_special"),
        ("nli", task("", "a", add_special_tokens=False), "INVALID_TEMPLATE", "add_special"),
        ("nli", task("", "film " * 600), "TASK_TOO_LONG", "hypothesis"),
        ("nli", task("", "a", entailment_label="x"), "NOT_AN_NLI_MODEL", '"x"'),
        ("nli-bert", task("", "Film", "film"), "INVALID_LABELS", "tell them apart"),
    ],
)
def test_a_bad_task_is_refused_before_any_work(served, model, form, reason, words):
    before = served.metric("pith_tokens_computed_total")
    for call in (served.predict, served.why, served.explain):
        error = refusal(call, TEXT, model=model, task=form)
        assert (error.code, error.reason) == (grpc.StatusCode.INVALID_ARGUMENT, reason)
        assert words in error.message
    assert served.metric("pith_tokens_computed_total") == before


def test_what_a_task_has_no_place_for_is_refused(served):
    pair = {"text": TEXT, "text_pair": TEXT}
    assert "no place" in refusal(served.predict, pair, model="llama", task=NAMED).message
    zero_shot = {"model": "nli", "task": task("", "a", "b")}
    assert refusal(served.predict, pair, **zero_shot).reason == "CONFLICTING_FIELDS"
    error = refusal(served.why, TEXT, replace="REPLACE_MARGINALIZE", **zero_shot)
    assert error.reason == "NO_LANGUAGE_MODEL"
    error = refusal(served.why, TEXT, model="llama", task=NAMED, target_label=" good")
    assert (error.reason, '"yes", "no"' in error.message) == ("UNKNOWN_LABEL", True)
    error = refusal(served.predict, {"text": TEXT, "max_tokens": 8}, model="llama", task=NAMED)
    assert (error.reason, "template" in error.message) == ("TOKEN_LIMIT_TOO_LOW", True)


def test_a_label_that_starts_with_another_draws_a_warning(served):
    form = task(FORM, " good film", " bad", " good")
    (warning,) = served.predict(TEXT, model="llama", task=form).warnings
    assert warning.reason == "LABEL_NEVER_CHOSEN"
    assert '" good film" start with all those of " good"' in warning.message


def test_a_label_that_would_join_the_templates_last_token_draws_a_warning(served):
    (warning,) = served.predict(TEXT, model="smol", task=task(FORM + " ", "good", "bad")).warnings
    assert (warning.reason, '"good"' in warning.message) == ("LABEL_SPLITS_TOKEN", True)
    # A digit never joins a space.
    assert not served.predict(TEXT, model="smol", task=task(FORM + " ", "1", "2")).warnings


@pytest.mark.parametrize(("template", "kept"), [("un{text} was", True), ("un {text} was", False)])
def test_a_word_that_shares_a_token_with_the_template_draws_a_warning(served, template, kept):
    reply = served.why("der the film", model="smol", task=task(template, " good", " bad"))
    assert ("der" not in [unit.text for unit in reply.units]) == kept
    assert ("WORD_ALWAYS_KEPT" in [warning.reason for warning in reply.warnings]) == kept


def test_a_request_changes_only_the_parts_of_the_models_task_that_it_names(served, root):
    def settled(**fields):
        sent = served.predict(TEXT, model="m", task=fields).settings.task
        return sent.template, [label.name for label in sent.labels], sent.multi_label

    load(served, root / "llama", task=NAMED)
    assert settled(multi_label=True) == (FORM, ["yes", "no"], True)
    assert settled(template="{text}:") == ("{text}:", ["yes", "no"], False)
    load(served, root / "nli", task=task("It is {label}", "a", "b", multi_label=True))
    assert settled(template="So {label}") == ("So {label}", ["a", "b"], True)
    assert settled(labels=[{"name": "c"}, {"name": "d"}]) == ("It is {label}", ["c", "d"], False)
    assert settled(template="So {text}") == ("So {text}", [], False)


def test_training_says_that_it_does_not_use_its_bases_task(root, tmp_path):
    (tmp_path / "task.json").write_text(json.dumps(NAMED))
    flags = ["--task", f"m={tmp_path / 'task.json'}", "--state_dir", tmp_path / "state"]
    with Server({"m": root / "llama"}, *flags, "--threads", "1") as server:
        job = server.submit(**training.request("m", "tuned", epochs=1))
    assert "TASK_NOT_USED" in [warning.reason for warning in job.warnings]


@pytest.mark.parametrize(
    ("experiment", "flags", "skipped"),
    [
        ("robustness", ["--masks", "2"], ["MASK Token", "Marginalize"]),
        ("methods", ["--budget", "200"], ["integrated_gradients"]),
    ],
)
def test_evaluate_skips_what_a_prompted_model_cannot_run(
    served, root, tmp_path, experiment, flags, skipped
):
    load(served, root / "llama", task=NAMED)
    data = tmp_path / "data.csv"
    data.write_text("text,label\nthe film was good,yes\nthe cafe was dull,no\n")
    places = ["--model", "m", "--data", data, "--output", tmp_path / "out"]
    notes = served.pith("evaluate", experiment, *places, *flags).stderr
    assert [name for name in skipped if f"{name} was skipped" in notes] == skipped


def test_a_models_own_task_applies_unless_a_request_has_one(served, root):
    model = load(served, root / "llama", task=NAMED)
    assert (model.labels, model.needs_task, model.task.template) == (["yes", "no"], True, FORM)
    reply = served.predict(TEXT, model="m")
    assert reply.prediction == served.predict(TEXT, model="llama", task=NAMED).prediction
    assert reply.settings.task == model.task
    # Labels alone go with the model's template.
    answer = served.predict(TEXT, model="m", task=task("", " good"))
    assert logits_of(answer.prediction) == pytest.approx(logits_of(reply.prediction)[:1], abs=1e-5)

    assert load(served, root / "nli", task=task("", "a", "b")).labels == ["a", "b"]
    plain = served.predict(TEXT, model="m", task={})
    assert plain.prediction == served.predict(TEXT, model="nli").prediction
    assert refusal(load, served, root / "llama", task=task("x", " a")).reason == "INVALID_TEMPLATE"
    assert refusal(load, served, root / "llama", head=1).reason == "INVALID_HEAD"
    assert refusal(load, served, root / "nli", head="HEAD_LIKELIHOOD").reason == "INVALID_HEAD"
    assert served.models.GetModel(model_pb2.GetModelRequest(name="m")).model.labels == ["a", "b"]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(NAMED).encode(),
        codecs.BOM_UTF8 + json.dumps({"task": NAMED}, indent=2).replace("\n", "\r\n").encode(),
    ],
)
def test_the_server_and_the_command_read_a_task_from_a_file(served, root, tmp_path, content):
    file = tmp_path / "task.json"
    file.write_bytes(content)
    expected = served.predict(TEXT, model="llama", task=NAMED).prediction
    with Server({"guard": root / "llama"}, "--task", f"guard={file}", "--threads", "1") as server:
        assert server.predict(TEXT).prediction == expected
        assert "Review: {text}" in server.pith("models", "show").stdout
    output = served.pith("why", TEXT, "--model", "llama", "--task", file, "--json").stdout
    assert json.loads(output)["prediction"]["label"] == expected.label


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b'{"template": "{text}", "lables": []}', "lables"),
        (b'{"template": "{text}", "labels": ["yes"]}', '"name" and a "text"'),
        (b'{"template": "{text}",}', "not JSON"),
        (json.dumps(NAMED).encode("utf-16"), "UTF-8"),
        (b"", "not JSON"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(root, tmp_path, content, words):
    file = tmp_path / "task.json"
    file.write_bytes(content)
    for result in (
        failed_start({"m": root / "llama"}, "--task", f"m={file}"),
        run_pith("why", TEXT, "--task", file, code=2),
    ):
        assert "task.json" in result.stderr
        assert words in result.stderr


def test_the_commands_flags_make_a_task_and_outrank_its_file(served, tmp_path):
    def task_of(*flags):
        output = served.pith("predict", TEXT, "--json", *flags).stdout
        return json.loads(output)["settings"]["task"]

    sent = task_of("--model", "nli", "--labels", "film,cafe", "--multi_label")
    assert [label["text"] for label in sent["labels"]] == ["film", "cafe"]
    assert sent["template"] == "This example is {label}."
    (tmp_path / "task.json").write_text(json.dumps(NAMED))
    sent = task_of("--model", "llama", "--answer", " a, b", "--task", tmp_path / "task.json")
    assert (sent["template"], sent["labels"]) == (FORM, [{"name": "answer", "text": " a, b"}])


@pytest.mark.parametrize("file", sorted(ROOT.glob("examples/tasks/*")), ids=lambda file: file.name)
def test_each_example_suits_its_kind_of_model(served, file):
    model = "nli" if file.name.startswith("nli") else "smol"
    written = json.loads(file.read_text())
    pair = ["--pair", "Who?"] if "{text_pair}" in written["template"] else []
    output = served.pith("predict", TEXT, *pair, "--model", model, "--task", file, "--json").stdout
    labels = [score["label"] for score in json.loads(output)["prediction"]["classes"]]
    assert labels == [label["name"] for label in written["labels"]]


@pytest.mark.parametrize(
    ("model", "form", "flags"),
    [
        ("nli", {"labels": ["film", "cafe"]}, ["--labels", "film,cafe"]),
        (
            "llama",
            {"template": FORM, "labels": [{"name": "answer", "text": " a good film"}]},
            ["--template", FORM, "--answer", " a good film"],
        ),
    ],
)
def test_the_python_client_takes_a_task_and_prints_what_the_command_does(
    served, model, form, flags
):
    with pith.Client(served.address) as client:
        answer = client.why(TEXT, model=model, task=form, reproducible=True)
        with pytest.raises(TypeError, match="labels are a list"):
            client.why(TEXT, model=model, task={"labels": "film"})
    shown = served.pith("why", TEXT, "--model", model, "--reproducible", *flags)
    assert str(answer).splitlines() == shown.stdout.splitlines()


def test_people_are_shown_the_log_odds_that_an_unlikely_answer_loses(served):
    form = task(FORM, " a good film")
    (found,) = served.explain(TEXT, model="llama", task=form, counts=[1]).explanations
    assert abs(found.score) < 1e-4 < abs(found.weight_of_evidence)
    flags = [TEXT, "--model", "llama", "--template", FORM, "--answer", " a good film"]
    explained = served.pith("explain", *flags, "--counts", "1").stdout
    scored = served.pith("score", *flags, "--keep", found.spans[0].text).stdout
    with pith.Client(served.address) as client:
        printed = str(client.explain(TEXT, model="llama", task=form, counts=[1]))
    assert "log-odds lost" in explained
    for text in (explained, scored, printed):
        shown = [float(number) for number in re.findall(r"[+-]\d+\.\d{4}", text)]
        assert shown[0] == pytest.approx(found.weight_of_evidence, abs=2e-4)


def test_check_describes_a_language_model(root):
    command = server_command({}, "--check", root / "qwen3")
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "its labels come from a task" in report
    assert "Next token" in report
