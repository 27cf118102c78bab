"""Training without serving: versions that are held back, previews, and warnings about a result."""

import json
import random
import sqlite3
from contextlib import closing

import grpc
import pytest

from tests.support.api import model_pb2, train_pb2
from tests.support.checkpoints import Reference, logits_of
from tests.support.server import Server, refusal, wait_until
from tests.support.training import endless, request, reviews

TEXT = "good dull fine awful lovely"
# Nothing is learned at this rate.
USELESS = {"learning_rate": 1e-8, "epochs": 1, "validation_examples": reviews(60, seed=1)}


def load(server, name, **fields):
    return server.models.LoadModel(model_pb2.LoadModelRequest(name=name, **fields)).model


def unload(server, name):
    server.models.UnloadModel(model_pb2.UnloadModelRequest(name=name))


def download(server, name):
    """Returns the version that came."""
    *_, last = server.models.DownloadModel(model_pb2.DownloadModelRequest(name=name))
    return last.version


def delete(server, name, **fields):
    server.models.DeleteModel(model_pb2.DeleteModelRequest(name=name, **fields))


def loaded(server):
    return [
        (m.name, m.version) for m in server.models.ListModels(model_pb2.ListModelsRequest()).models
    ]


def reasons(job):
    return [warning.reason for warning in job.warnings]


def relabelled(examples, **names):
    return [example | {"label": names[example["label"]]} for example in examples]


def test_a_stored_version_is_previewed_beside_the_served_one_and_then_promoted(start, state, base):
    with start() as server:
        assert not server.train(**request(base, "m")).held_back
        job = server.train(**request(base, "m", seed=1, store_only=True))
        assert (job.held_back, job.model_version, reasons(job)) == (True, "2", [])
        assert loaded(server) == [("m", "1")]
        assert '"m@2"' in refusal(server.predict, TEXT, model="m", model_version="2").message

        preview = load(server, "m@2")
        assert (preview.preview, preview.training) == (True, job.result)
        assert loaded(server) == [("m", "1"), ("m@2", "2")]
        for version, fields in [
            ("1", {}),
            ("1", {"model": "m@1"}),
            ("2", {"model": "m@2"}),
            ("2", {"model": "m", "model_version": "2"}),
            ("2", {"model_version": "2"}),
        ]:
            expected = Reference(state / "models" / "m" / version).logits(TEXT)
            assert logits_of(server.predict(TEXT, **fields).prediction) == pytest.approx(
                expected, abs=1e-4
            )
            assert server.why(TEXT, **fields).settings.model_version == version
    with start() as server:
        assert loaded(server) == [("m", "1")]
        load(server, "m@2")
        assert not load(server, "m", version="2").preview
        assert loaded(server) == [("m", "2")]
    with start() as server:
        assert server.predict(TEXT).settings.model_version == "2"


def test_nothing_serves_a_held_back_version_unless_it_is_named(start, state, base):
    with start() as server:
        job = server.train(**request(base, "m", epochs=1, store_only=True))
        assert refusal(load, server, "m").reason == "VERSION_HELD_BACK"
        assert refusal(server.submit, **request("m", "next")).reason == "VERSION_HELD_BACK"
        assert refusal(download, server, "m").reason == "VERSION_HELD_BACK"
        assert download(server, "m@1") == "1"
        load(server, "m@1")
        assert refusal(server.predict, TEXT, model="m").reason == "MODEL_NOT_FOUND"
        assert refusal(server.predict, TEXT).reason == "MODEL_REQUIRED"
    # As the disk is between the model's rename and the next write.
    running = train_pb2.Job(id=job.id, state="JOB_STATE_RUNNING", settings=job.settings)
    with closing(sqlite3.connect(state / "pith.db")) as database, database:
        # A release that would serve the result must not open this store.
        assert database.execute("PRAGMA user_version").fetchone() == (2,)
        database.execute("UPDATE jobs SET state = 2, job = ?", [running.SerializeToString()])
    with start() as server:
        again = server.finish(job)
        assert (again.held_back, again.result, loaded(server)) == (True, job.result, [])


def test_a_replica_takes_a_version_only_once_it_is_promoted(trainer, state, base):
    trainer.train(**request(base, "m", epochs=1))
    trainer.train(**request(base, "m", epochs=1, store_only=True))
    load(trainer, "m@2")
    with Server({}, "--follow", state / "models", "--follow_seconds", "0.02") as replica:
        assert loaded(replica) == [("m", "1")]
        load(trainer, "m", version="2")
        wait_until(lambda: loaded(replica) == [("m", "2")])


def test_a_preview_ends_when_unloaded_or_deleted_and_never_takes_the_served_one(trainer, base):
    for _ in range(3):
        trainer.train(**request(base, "m", epochs=1))
    for name in ("m@1", "m@2"):
        load(trainer, name)
        trainer.why(TEXT, model=name)
    assert not load(trainer, "m@3").preview
    assert refusal(unload, trainer, "m@3").reason == "MODEL_IN_USE"
    unload(trainer, "m@1")
    assert refusal(delete, trainer, "m@2", all_versions=True).reason == "CONFLICTING_FIELDS"
    delete(trainer, "m@2")
    assert loaded(trainer) == [("m", "3")]
    series = {s.labels.get("model") for family in trainer.scrape() for s in family.samples}
    assert series <= {None, "m"}

    for name in ("m@2", "m@01", "other@1", "m@../m/1", "../m@1", "m@1@1"):
        assert refusal(load, trainer, name).code == grpc.StatusCode.NOT_FOUND
    assert refusal(load, trainer, "m@1", version="1").reason == "CONFLICTING_FIELDS"
    assert refusal(load, trainer, "m@1", source=str(base)).reason == "INVALID_NAME"
    assert (
        refusal(trainer.predict, TEXT, model="m@3", model_version="1").reason
        == "CONFLICTING_FIELDS"
    )


def test_training_goes_on_from_a_named_version_and_not_from_one_held_back(trainer, base):
    trainer.train(**request(base, "m", epochs=1))
    trainer.train(**request(base, "m", epochs=1, store_only=True))
    for name, version in [("m", "1"), ("m@2", "2")]:
        assert trainer.train(**request(name, "next", epochs=1)).settings.base_version == version
    assert '"1", "2"' in refusal(trainer.submit, **request("m@9", "next")).message


def test_a_result_is_served_only_if_it_reaches_its_score(trainer, base):
    good = trainer.train(**request(base, "m", min_score=1))
    assert (good.result.accuracies[0].accuracy, good.held_back) == (1, False)
    bad = trainer.train(**request(base, "m", min_score=0.9, **USELESS))
    assert (bad.held_back, reasons(bad)) == (True, ["NO_BETTER_THAN_CHANCE", "BELOW_MIN_SCORE"])
    assert loaded(trainer) == [("m", "1")]

    # The same run again: it always gives one label, so its macro-F1 is below its accuracy.
    scores = bad.result.accuracies[0]
    assert scores.macro_f1 < scores.accuracy
    for selection, held_back in [("SELECTION_MACRO_F1", True), ("SELECTION_ACCURACY", False)]:
        fields = USELESS | {"min_score": scores.accuracy, "selection": selection}
        assert trainer.train(**request(base, "m", **fields)).held_back == held_back


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"min_score": 90}, "VALUE_OUT_OF_RANGE"),
        ({"min_score": float("nan")}, "VALUE_OUT_OF_RANGE"),
        ({"min_score": 0.5, "store_only": True}, "CONFLICTING_FIELDS"),
    ],
)
def test_a_score_that_makes_no_sense_is_refused(trainer, base, fields, reason):
    assert refusal(trainer.submit, **request(base, "m", **fields)).reason == reason


def test_a_model_of_random_labels_is_served_with_a_warning(trainer, base):
    examples = reviews(400, good_share=0.7)
    labels = [example["label"] for example in examples]
    random.Random(0).shuffle(labels)
    examples = [example | {"label": label} for example, label in zip(examples, labels, strict=True)]
    job = trainer.train(**request(base, "m", train_examples=examples, epochs=1))
    assert (reasons(job), job.held_back) == (["NO_BETTER_THAN_CHANCE"], False)
    assert job.result.chance_score == pytest.approx(0.7)


def test_replacing_other_labels_is_warned_of_at_submission(trainer, base):
    trainer.train(**request(base, "m"))
    assert reasons(trainer.train(**request(base, "m"))) == []
    others = relabelled(reviews(80), positive="ham", negative="spam")
    job = trainer.submit(**request(base, "m", train_examples=others))
    [warning] = job.warnings
    assert warning.reason == "LABELS_DIFFER"
    assert '"negative", "positive", but the new version has "ham", "spam"' in warning.message
    assert list(trainer.finish(job).warnings) == [warning]
    # A caller that reads probabilities by their place would be misled.
    swapped = request(base, "m", train_examples=others, labels=["spam", "ham"])
    assert reasons(trainer.submit(**swapped)) == ["LABELS_DIFFER"]


def test_labels_that_an_earlier_job_brings_are_warned_of_when_the_job_starts(trainer, base):
    blocker = trainer.submit(**endless(base, "other"))
    trainer.submit(**request(base, "m"))
    others = relabelled(reviews(80), positive="ham", negative="spam")
    job = trainer.submit(**request(base, "m", train_examples=others))
    assert reasons(job) == []
    trainer.trainer.CancelJob(train_pb2.CancelJobRequest(id=blocker.id))
    assert reasons(trainer.finish(job)) == ["LABELS_DIFFER"]


def test_the_command_holds_back_audits_both_versions_and_promotes(trainer, base, tmp_path):
    data = tmp_path / "reviews.jsonl"
    rows = [{"text": e["input"]["text"], "label": e["label"]} for e in reviews(200)]
    data.write_text("".join(json.dumps(row) + "\n" for row in rows))
    train = ["train", "--base", base, "--data", data, "--output", "m", "--min_score", "0.95"]
    missed = trainer.pith(*train, "--epochs", "1", "--learning_rate", "1e-8", code=8)
    assert "not clearly better than chance" in missed.stderr
    assert "below the min_score of 0.95" in missed.stderr
    assert "pith models promote m@1" in missed.stdout
    assert "held back" in trainer.pith("jobs").stdout
    trainer.pith("models", "promote", "m@1")

    stored = trainer.pith(*train[:-2], "--store_only", "--epochs", "2", "--learning_rate", "5e-3")
    assert "pith models preview m@2" in stored.stdout
    trainer.pith("models", "preview", "m@2")
    audit = ["audit", "--model", "m,m@2", "--data", data, "--output", tmp_path / "audit"]
    changes = json.loads(trainer.pith(*audit, "--trials", "5", "--json").stdout)["changes"]
    assert changes["fixed"]["count"] > 50
    assert changes["broken"]["count"] == 0
    assert loaded(trainer) == [("m", "1"), ("m@2", "2")]
