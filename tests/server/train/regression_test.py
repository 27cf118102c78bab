"""Jobs that learn scores, against transformers, SciPy and scikit-learn."""

import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest
import torch
from scipy.stats import pearsonr
from sklearn.metrics import mean_squared_error

from tests.support.api import common_pb2, training_pb2
from tests.support.checkpoints import Reference, logits_of, reference_optimizer, write_checkpoint
from tests.support.server import Server, refusal
from tests.support.training import BAD, GOOD, VOCABULARY, request

Examples = list[dict[str, Any]]
# Similarities from 0 to 5, in steps of a fifth.
FIFTHS = [str(step / 5) for step in range(26)]


def labelled(*labels: str) -> Examples:
    return [{"input": {"text": f"good {i % 50}"}, "label": label} for i, label in enumerate(labels)]


def rated(count: int, seed: int, low: float, high: float) -> Examples:
    """Each score rises from `low` to `high` with the share of good words."""
    draw = random.Random(seed)
    examples = []
    for _ in range(count):
        good = draw.randint(0, 5)
        words = draw.choices(GOOD, k=good) + draw.choices(BAD, k=5 - good)
        draw.shuffle(words)
        score = low + (high - low) * good / 5
        examples.append({"input": {"text": " ".join(words)}, "label": str(score)})
    return examples


@pytest.fixture(scope="module")
def scorer(model_root: Path) -> Path:
    settings = {"vocab_size": VOCABULARY, "id2label": {0: "similarity"}}
    return write_checkpoint(model_root / "scorer", "bert", problem_type="regression", **settings)


@pytest.mark.parametrize(("low", "high"), [(0, 1), (1900, 2000)])
def test_a_new_head_learns_scores_and_reports_what_scipy_measures(
    trainer: Server, state: Path, base: Path, low: float, high: float
) -> None:
    held_out = rated(30, 1, low, high)
    fields = {"train_examples": rated(160, 0, low, high), "validation_examples": held_out}
    job = trainer.train(
        **request(base, "m", head="HEAD_REGRESSION", recipe="RECIPE_STANDARD", epochs=8, **fields)
    )
    assert (list(job.settings.labels), job.settings.reuses_head) == (["score"], False)

    reference = Reference(state / "models" / "m" / "1")
    assert reference.model.config.problem_type == "regression"
    outputs = [reference.logits(example["input"]["text"])[0] for example in held_out]
    gold = [float(example["label"]) for example in held_out]
    unmasked, *masked = (level.regression for level in job.result.accuracies)
    assert unmasked.mean_squared_error == pytest.approx(mean_squared_error(gold, outputs), rel=1e-3)
    assert unmasked.pearson == pytest.approx(pearsonr(gold, outputs).statistic, abs=1e-4)
    # Always answering the mean would give over a tenth of the range's square.
    assert unmasked.mean_squared_error < 0.03 * (high - low) ** 2
    assert masked[-1].mean_squared_error > unmasked.mean_squared_error

    errors = [epoch.regression.mean_squared_error for epoch in job.epochs]
    assert job.result.best_epoch == errors.index(min(errors)) + 1
    served = trainer.predict(held_out[0]["input"]["text"]).prediction
    assert served.probability == pytest.approx(outputs[0], rel=1e-6, abs=1e-4)


def test_a_regression_base_takes_the_steps_of_transformers(
    trainer: Server, state: Path, scorer: Path
) -> None:
    examples = labelled("0.4", "3.8", "5")
    fields = {"train_examples": examples, "validation_examples": examples, "epochs": 2}
    settings = {"recipe": "RECIPE_STANDARD", "dropout": 0, "learning_rate": 1e-3}
    job = trainer.train(**request(scorer, "m", warmup_fraction=0, **fields, **settings))
    assert (job.settings.head, job.settings.selection) == (
        common_pb2.HEAD_REGRESSION,
        training_pb2.SELECTION_MEAN_SQUARED_ERROR,
    )
    assert (list(job.settings.labels), job.settings.reuses_head) == (["similarity"], True)

    reference = Reference(scorer)
    optimizer = reference_optimizer(reference.model, 0.01)
    batch = reference.tokenizer([e["input"]["text"] for e in examples], return_tensors="pt")
    logits = []
    for epoch, rate in zip(job.epochs, (1e-3, 5e-4), strict=True):
        optimizer.zero_grad()
        loss = reference.model(**batch, labels=torch.tensor([0.4, 3.8, 5])).loss
        assert epoch.loss == pytest.approx(loss.item(), abs=1e-4)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(reference.model.parameters(), 1)
        for group in optimizer.param_groups:
            group["lr"] = rate
        optimizer.step()
        logits.append(reference.logits("good film"))
    served = logits_of(trainer.predict("good film").prediction)
    assert served == pytest.approx(logits[job.result.best_epoch - 1], abs=1e-4)


def test_numbers_are_scores_where_that_is_clear_and_get_a_warning_where_it_is_not(
    trainer: Server, base: Path, scorer: Path, model_root: Path
) -> None:
    one_logit = write_checkpoint(model_root / "one", "bert", num_labels=1, vocab_size=VOCABULARY)
    stars = ["1", "2", "3"]
    cases: list[tuple[Path, list[str], dict[str, Any], str, bool]] = [
        (scorer, FIFTHS, {}, "REGRESSION", False),
        (one_logit, FIFTHS, {}, "REGRESSION", False),
        (scorer, FIFTHS, {"head": "HEAD_SOFTMAX"}, "SOFTMAX", False),
        (scorer, FIFTHS, {"labels": FIFTHS}, "SOFTMAX", False),
        (scorer, FIFTHS, {"balance_classes": True}, "SOFTMAX", False),
        (scorer, stars, {}, "SOFTMAX", True),
        (scorer, stars, {"head": "HEAD_REGRESSION"}, "REGRESSION", False),
        (scorer, ["yes", "no", "0.5"], {}, "SOFTMAX", False),
        (one_logit, ["0", "1"], {}, "SOFTMAX", False),
        (one_logit, stars, {}, "SOFTMAX", True),
        (one_logit, ["250.0", "250.00", "401.9"], {}, "SOFTMAX", True),
        (one_logit, ["038.0", "401.9", "250.0"], {}, "SOFTMAX", True),
        (base, FIFTHS, {}, "SOFTMAX", True),
        (base, ["250.0", "250.00", "038.0", "401.9"], {}, "SOFTMAX", False),
        (base, stars, {"head": "HEAD_SIGMOID"}, "SIGMOID", False),
    ]
    for source, labels, fields, head, warns in cases:
        job = trainer.submit(
            **request(source, "m", train_examples=labelled(*labels), epochs=1, **fields)
        )
        warned = "NUMBERS_READ_AS_CLASSES" in [warning.reason for warning in job.warnings]
        assert (common_pb2.Head.Name(job.settings.head), warned) == (f"HEAD_{head}", warns), labels


def test_a_whole_number_is_one_label_with_or_without_its_point(trainer: Server, base: Path) -> None:
    fields = request(base, "m", train_examples=labelled("1", "1.5", "2"), epochs=1)
    more = {"validation_examples": labelled("1.0", "2.0"), "class_weights": {"2.0": 3}}
    settings = trainer.submit(**fields | more).settings
    weights = dict(zip(settings.labels, settings.class_weights, strict=True))
    assert weights == {"1": 1, "1.5": 1, "2": 3}


def test_scores_are_not_limited_in_number_as_classes_are(trainer: Server, base: Path) -> None:
    fields = request(base, "m", train_examples=labelled(*(str(i / 7) for i in range(10_001))))
    assert "set head to regression" in refusal(trainer.submit, **fields).message
    settings = trainer.submit(**fields, head="HEAD_REGRESSION", labels=["stars"]).settings
    assert (list(settings.labels), settings.validation_examples) == (["stars"], 1000)


@pytest.mark.parametrize("labels", [["NA"], ["nan"], ["1e10"], ["3,8"]], ids=str)
def test_a_label_that_is_no_score_is_named(
    trainer: Server, scorer: Path, labels: list[str]
) -> None:
    examples = labelled(*FIFTHS, *labels)
    failed = refusal(trainer.submit, **request(scorer, "m", train_examples=examples))
    assert (failed.reason, failed.values["index"]) == ("INVALID_LABELS", "26")
    assert f'"{labels[0]}" is not a score' in failed.message


def test_settings_that_do_not_suit_the_head_are_refused(trainer: Server, base: Path) -> None:
    lists = [*labelled("1", "2"), {"input": {"text": "good"}, "labels": {"labels": ["1"]}}]
    scores = request(base, "m", train_examples=labelled(*FIFTHS), head="HEAD_REGRESSION")
    cases: list[tuple[dict[str, Any], str]] = [
        ({"labels": ["a", "b"]}, "INVALID_HEAD"),
        ({"class_weights": {"score": 2}}, "INVALID_HEAD"),
        ({"balance_classes": True}, "INVALID_HEAD"),
        ({"selection": "SELECTION_ACCURACY"}, "INVALID_HEAD"),
        ({"head": "HEAD_SOFTMAX", "selection": "SELECTION_MEAN_SQUARED_ERROR"}, "INVALID_HEAD"),
        ({"head": 77}, "UNKNOWN_VALUE"),
        ({"train_examples": labelled("0.5", "0.5")}, "INVALID_LABELS"),
        ({"train_examples": lists}, "INVALID_LABELS"),
        ({"train_examples": lists, "head": "HEAD_SOFTMAX"}, "INVALID_LABELS"),
    ]
    for fields, reason in cases:
        assert refusal(trainer.submit, **scores | fields).reason == reason, fields


def test_only_a_regression_job_closes_the_store_to_older_releases(
    start: Any, state: Path, scorer: Path
) -> None:
    for labels, version in ((["no", "yes"], 1), (FIFTHS, 2)):
        with start() as server:
            server.train(**request(scorer, "m", train_examples=labelled(*labels), epochs=1))
        with closing(sqlite3.connect(state / "pith.db")) as database:
            assert database.execute("PRAGMA user_version").fetchone() == (version,)


def test_the_command_trains_on_a_file_of_scores(
    trainer: Server, scorer: Path, tmp_path: Path
) -> None:
    data = tmp_path / "scores.jsonl"
    rows = [{"text": f"good {i}", "label": i % 26 / 5} for i in range(78)]
    data.write_text("".join(json.dumps(row) + "\n" for row in rows))
    result = trainer.pith(
        "train", "--base", scorer, "--data", data, "--output", "m", "--epochs", "1"
    )
    assert "26 different numbers as labels, from 0 to 5." in result.stderr
    assert "to predict a score" in result.stderr
    assert "Note" not in result.stderr.partition("Epoch 1")[0]

    job = json.loads(trainer.pith("jobs", "--json").stdout)
    fit = job["result"]["accuracies"][0]["regression"]
    figures = [f"{fit['meanSquaredError']:.4g}", f"{fit['pearson']:.3f}"]
    table = [line.split() for line in result.stdout.splitlines()]
    assert table[table.index(["Removed", "MSE", "Pearson"]) + 1] == ["nothing", *figures]
    assert "MSE {}, Pearson {}".format(*figures) in result.stderr
    assert f"MSE {figures[0]}" in trainer.pith("jobs").stdout
