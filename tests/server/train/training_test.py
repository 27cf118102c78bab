"""What a job makes, through a real client."""

import json
import subprocess

import grpc
import pytest
import safetensors.torch
import torch
import transformers
from google.protobuf import json_format

from tests.support.api import common_pb2, model_pb2, train_pb2, training_pb2
from tests.support.checkpoints import Reference, logits_of, reference_optimizer, write_checkpoint
from tests.support.paths import BUILD
from tests.support.server import refusal
from tests.support.training import request, reviews


@pytest.mark.parametrize(
    ("family", "kind"),
    [
        ("bert", transformers.AutoModel),
        ("distilbert", transformers.AutoModelForMaskedLM),
        ("roberta", transformers.AutoModelForMaskedLM),
        ("xlm-roberta", transformers.AutoModelForMaskedLM),
        ("camembert", transformers.AutoModel),
        ("electra", transformers.AutoModelForPreTraining),
        ("deberta-v2", transformers.AutoModel),
        ("modernbert", transformers.AutoModel),
        ("modernbert", transformers.AutoModelForMaskedLM),
    ],
)
def test_a_base_without_a_head_ends_as_a_served_model_that_transformers_loads(
    trainer, state, model_root, family, kind
):
    settings = {"initializer_range": 0.05}
    if family == "xlm-roberta":  # Every step would visit all of its 250,002 embeddings.
        settings["tokenizer_of"] = "camembert"
    base = write_checkpoint(model_root / f"{family}-{kind.__name__}", family, kind, **settings)
    job = trainer.train(**request(base, "tone", epochs=6))
    assert job.model_version == "1"
    assert job.result.accuracies[0].accuracy == 1

    folder = state / "models" / "tone" / "1"
    _, report = transformers.AutoModelForSequenceClassification.from_pretrained(
        folder, output_loading_info=True
    )
    assert not any(report.values()), report
    reference = Reference(folder)
    assert reference.model.config.id2label == {0: "negative", 1: "positive"}
    for text, label in (("good great fine", "positive"), ("bad dull poor", "negative")):
        prediction = trainer.predict(text).prediction
        assert prediction.label == label
        assert logits_of(prediction) == pytest.approx(reference.logits(text), abs=1e-4, rel=0)
    assert not list((state / "jobs").iterdir())


def test_a_job_takes_pytorchs_steps(start, state, tmp_path):
    base = write_checkpoint(tmp_path / "base", "bert", id2label={0: "NO", 1: "YES"})
    example = {"input": {"text": "Cold soup", "text_pair": "Is it good?"}, "label": "no"}
    with start(models={"base": base}) as server:
        job = server.train(
            base_model="base",
            output_model="out",
            train_examples=[example] * 3,
            validation_examples=[example],
            recipe="RECIPE_STANDARD",
            epochs=1,
            batch_size=1,
            dropout=0,
            learning_rate=1e-3,
            warmup_fraction=0.3,
        )
    assert (list(job.settings.labels), job.settings.reuses_head) == (["no", "YES"], True)

    reference = Reference(base)
    optimizer = reference_optimizer(reference.model, 0.01)
    losses = []
    for rate in (1e-3, 1e-3, 5e-4):
        optimizer.zero_grad()
        loss = -reference.run(**example["input"]).log_softmax(0)[0]
        loss.backward()
        torch.nn.utils.clip_grad_norm_(reference.model.parameters(), 1)
        for group in optimizer.param_groups:
            group["lr"] = rate
        optimizer.step()
        losses.append(loss.item())
    assert job.epochs[0].loss == pytest.approx(sum(losses) / 3, abs=1e-4)
    trained = Reference(state / "models" / "out" / "1").logits("Warm bread")
    assert trained == pytest.approx(reference.logits("Warm bread"), abs=1e-4)


def test_the_record_says_how_the_model_was_made_and_explain_follows_it(trainer, state, base):
    examples = [
        {"input": {"text": "is it", "text_pair": e["input"]["text"]}, "label": e["label"]}
        for e in reviews(80)
    ]
    settings = {"replace": "REPLACE_MASK_TOKEN", "unit": "UNIT_TOKEN", "protected_segments": [0]}
    job = trainer.train(**request(base, "tone", train_examples=examples, seed=7, **settings))

    record = json.loads((state / "models" / "tone" / "1" / "pith_training.json").read_text())
    assert settings.items() <= record["settings"].items()
    assert (record["settings"]["recipe"], record["settings"]["seed"]) == (
        "RECIPE_COUNTERFACTUAL",
        "7",
    )
    assert len(record["settings"]["data_hash"]) == 64
    assert [entry["removed_fraction"] for entry in record["accuracies"]] == [0, 0.2, 0.5, 0.8]
    assert (job.settings.train_examples, job.settings.validation_examples) == (72, 8)
    model = trainer.models.GetModel(model_pb2.GetModelRequest()).model
    assert (
        model.training == job.result == json_format.ParseDict(record, training_pb2.TrainingRecord())
    )

    own = trainer.explain("good great", unit="UNIT_TOKEN")
    assert own.settings.replace == model.default_replace == common_pb2.REPLACE_MASK_TOKEN
    assert (own.settings.counterfactually_trained, len(own.warnings)) == (True, 0)
    assert not trainer.explain("good great").settings.counterfactually_trained
    other = trainer.score("good great", [{}], replace="REPLACE_SLICE_OUT")
    assert other.warnings[0].reason == "NOT_COUNTERFACTUALLY_TRAINED"


def test_each_choice_changes_the_weights_and_the_same_choices_do_not(trainer, state, base):
    pairs = [{**e, "input": {**e["input"], "text_pair": "good goodest"}} for e in reviews(24)]
    choices = [
        {},
        {},
        {"seed": 1},
        {"recipe": "RECIPE_STANDARD"},
        {"recipe": "RECIPE_COUNTERFACTUAL_FULL_RANGE"},
        {"replace": "REPLACE_SLICE_OUT"},
        {"replace": "REPLACE_ZERO_VECTOR"},
        {"unit": "UNIT_TOKEN"},
        {"protected_segments": [0]},
        {"protected_segments": [1]},
        {"class_weights": {"positive": 3}},
        {"dropout": 0},
    ]
    weights = []
    for choice in choices:
        job = trainer.train(**request(base, "m", train_examples=pairs, epochs=1, **choice))
        weights.append((state / "models/m" / job.model_version / "model.safetensors").read_bytes())
    assert len(set(weights[:2])) == 1
    assert len(set(weights)) == len(choices) - 1


def test_a_standard_model_still_gets_the_warning(trainer, base):
    trainer.train(**request(base, "plain", recipe="RECIPE_STANDARD", epochs=1))
    assert trainer.explain("good").warnings[0].reason == "NOT_COUNTERFACTUALLY_TRAINED"


def test_multi_label_data_makes_a_multi_label_model(trainer, base):
    cases = {"good": ["a"], "bad": ["b"], "good bad": ["a", "b"], "the": []}
    examples = [{"input": {"text": t}, "labels": {"labels": tags}} for t, tags in cases.items()]
    fields = {"train_examples": examples * 20, "recipe": "RECIPE_STANDARD", "epochs": 15}
    job = trainer.train(**request(base, "tags", **fields))
    assert job.settings.head == common_pb2.HEAD_SIGMOID
    for text, tags in cases.items():
        classes = trainer.predict(text).prediction.classes
        assert [each.label for each in classes if each.selected] == tags


def test_defaults_suit_small_and_skewed_data(trainer, base):
    fields = {"base_model": str(base), "output_model": "m"}
    even = trainer.submit(**fields, train_examples=reviews(100)).settings
    assert (even.selection, even.batch_size, even.epochs) == (
        training_pb2.SELECTION_ACCURACY,
        16,
        20,
    )
    skewed = trainer.submit(
        **fields, train_examples=reviews(100, good_share=0.1), balance_classes=True
    )
    assert skewed.settings.selection == training_pb2.SELECTION_MACRO_F1
    assert list(skewed.settings.class_weights) == pytest.approx([90 / 162, 90 / 18])
    numbers = [{"input": {"text": "good"}, "label": label} for label in ("10", "2", "1")]
    tiny = trainer.submit(**fields, train_examples=numbers)
    assert list(tiny.settings.labels) == ["1", "2", "10"]
    assert tiny.warnings[0].reason == "VALIDATED_ON_TRAINING_DATA"


def test_long_inputs_are_cut_on_request_with_a_warning(trainer, base):
    examples = [*reviews(9), {"input": {"text": "good " * 600}, "label": "positive"}]
    failed = refusal(trainer.submit, **request(base, "m", train_examples=examples))
    assert (failed.reason, failed.values["set"], failed.values["index"]) == (
        "INPUT_TOO_LONG",
        "train",
        "9",
    )
    job = trainer.train(**request(base, "m", train_examples=examples, max_tokens=32, epochs=1))
    assert "1 of 10 examples were cut to 32" in job.warnings[0].message


def test_the_base_is_left_as_it_was(start, sources):
    with start(models={"base": sources["bert"]}) as server:
        before = server.predict("good", model="base").prediction
        job = server.train(**request("base", "tone", epochs=1))
        assert (list(job.settings.labels), job.settings.reuses_head) == (
            ["negative", "positive"],
            False,
        )
        assert server.predict("good", model="base").prediction == before
        assert refusal(server.submit, **request("base", "base")).reason == "MODEL_NAME_TAKEN"
        # The flag would bring it back at the next start.
        server.models.UnloadModel(model_pb2.UnloadModelRequest(name="base"))
        assert refusal(server.submit, **request("tone", "base")).reason == "MODEL_NAME_TAKEN"


def test_a_loaded_base_whose_files_were_saved_over_is_refused(start, tmp_path):
    with start(models={"base": write_checkpoint(tmp_path / "base", "bert")}) as server:
        write_checkpoint(tmp_path / "base", "bert", initializer_range=0.1)
        assert refusal(server.submit, **request("base", "m")).reason == "BASE_MODEL_CHANGED"


def one(**example):
    return [*reviews(4), {"input": {"text": "good"}, **example}]


BAD_REQUESTS = [
    ({"base_model": ""}, "MODEL_REQUIRED"),
    ({"base_model": "/etc"}, "SOURCE_NOT_ALLOWED"),
    ({"output_model": ""}, "INVALID_NAME"),
    ({"output_model": "../escape"}, "INVALID_NAME"),
    ({"train_examples": []}, "EXAMPLES_REQUIRED"),
    ({"train_dataset": "data-1"}, "CONFLICTING_FIELDS"),
    ({"train_examples": [], "train_dataset": "../pith.db"}, "DATASET_NOT_FOUND"),
    ({"train_examples": reviews(4, good_share=1)}, "INVALID_LABELS"),
    ({"train_examples": one()}, "INVALID_LABELS"),
    ({"train_examples": one(label="")}, "INVALID_LABELS"),
    ({"train_examples": one(label="positive", input={})}, "EXAMPLE_EMPTY"),
    ({"validation_examples": one(label="neutral")}, "UNKNOWN_LABEL"),
    ({"validation_examples": reviews(2), "validation_fraction": 0.2}, "CONFLICTING_FIELDS"),
    ({"labels": ["positive", "other"]}, "UNKNOWN_LABEL"),
    ({"labels": ["positive", "negative", "positive"]}, "INVALID_LABELS"),
    ({"class_weights": {"neutral": 2}}, "UNKNOWN_LABEL"),
    ({"class_weights": {"positive": -1}}, "VALUE_OUT_OF_RANGE"),
    ({"class_weights": {"positive": 2}, "balance_classes": True}, "CONFLICTING_FIELDS"),
    ({"protected_segments": [0]}, "NOTHING_TO_MASK"),
    ({"protected_segments": [2]}, "VALUE_OUT_OF_RANGE"),
    ({"epochs": 0}, "VALUE_OUT_OF_RANGE"),
    ({"batch_size": -1}, "VALUE_OUT_OF_RANGE"),
    ({"learning_rate": float("nan")}, "VALUE_OUT_OF_RANGE"),
    ({"max_tokens": 9999}, "VALUE_OUT_OF_RANGE"),
    ({"recipe": 77}, "UNKNOWN_VALUE"),
    ({"request_id": "x" * 201}, "VALUE_OUT_OF_RANGE"),
]


def test_a_bad_request_is_refused_before_any_job_exists(trainer, state, base):
    for fields, reason in BAD_REQUESTS:
        assert refusal(trainer.submit, **(request(base, "m") | fields)).reason == reason, fields
    assert not trainer.trainer.ListJobs(train_pb2.ListJobsRequest()).jobs
    assert not list((state / "jobs").iterdir())


def test_a_base_that_lacks_a_tensor_is_refused_at_once(trainer, model_root):
    base = write_checkpoint(model_root / "torn", "bert")
    tensors = safetensors.torch.load((base / "model.safetensors").read_bytes())
    del tensors["bert.encoder.layer.1.output.dense.bias"]
    safetensors.torch.save_file(tensors, base / "model.safetensors")
    assert "layer.1.output.dense.bias" in refusal(trainer.submit, **request(base, "m")).message


def test_a_server_without_a_state_directory_says_how_to_get_one(server):
    failed = refusal(server.submit, **request("bert", "m"))
    assert failed.code == grpc.StatusCode.FAILED_PRECONDITION
    assert "--state_dir" in failed.message


def test_one_command_goes_from_a_spreadsheet_to_an_explanation(trainer, base, tmp_path):
    rows = [f"{example['input']['text']};{example['label']}" for example in reviews(80)]
    data = tmp_path / "reviews.csv"
    data.write_text("\r\n".join(["Text;Label", *rows]), encoding="utf-16")

    def pith(*arguments):
        command = [BUILD / "bin" / "pith", *arguments, "--server", trainer.address]
        return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout

    pith("train", "--base", base, "--data", data, "--output", "tone", "--learning_rate", "0.005")
    assert "negative" in pith("explain", "bad and dull")
    pith("models", "download", "tone", "--output", tmp_path / "copy")
    served = logits_of(trainer.predict("bad and dull").prediction)
    assert Reference(tmp_path / "copy").logits("bad and dull") == pytest.approx(served, abs=1e-4)
