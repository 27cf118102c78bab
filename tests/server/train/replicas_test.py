"""Replicas that follow a trainer, and clients that take turns among them, in real processes."""

import contextlib
import json
import os
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import model_pb2, pith
from tests.support.checkpoints import Reference
from tests.support.paths import BUILD
from tests.support.server import PATIENCE, Server, failed_start, refusal, wait_until
from tests.support.training import request

TEXT = "good dull fine awful lovely poor great bad good bad"


@pytest.fixture
def follow(state, trainer):
    def start_replica(*flags):
        flags = ["--follow", state / "models", "--follow_seconds", "0.02", "--threads", "1", *flags]
        return Server({}, *flags)

    return start_replica


@pytest.fixture
def publish(trainer, base):
    return lambda seed=0: trainer.train(**request(base, "reviews", epochs=1, seed=seed))


def served(server):
    models = server.models.ListModels(model_pb2.ListModelsRequest()).models
    return {model.name: model.version for model in models}


def go_to(trainer, version):
    trainer.models.LoadModel(model_pb2.LoadModelRequest(name="reviews", version=version))


def test_a_replica_serves_what_the_trainer_publishes_rolls_back_and_unloads(
    trainer, follow, publish
):
    with follow() as replica:
        assert served(replica) == {}
        for version in "12":
            publish(seed=int(version))
            wait_until(lambda wanted=version: served(replica) == {"reviews": wanted})
            assert replica.predict(TEXT).prediction == trainer.predict(TEXT).prediction
        assert not replica.explain(TEXT, budget_per_metric=8).warnings
        go_to(trainer, "1")
        wait_until(lambda: served(replica) == {"reviews": "1"})
        with follow() as newcomer:
            assert served(newcomer) == {"reviews": "1"}

        unload = model_pb2.UnloadModelRequest(name="reviews")
        assert refusal(replica.models.UnloadModel, unload).reason == "MODEL_NAME_TAKEN"
        trainer.models.UnloadModel(unload)
        wait_until(lambda: served(replica) == {})


def test_a_damaged_version_or_a_lost_volume_leaves_the_old_one_serving(state, follow, publish):
    publish()
    models = state / "models"
    (models / ".draft").mkdir()
    with follow() as replica:
        shutil.copytree(models / "reviews" / "1", models / "reviews" / "2")
        os.truncate(models / "reviews" / "2" / "model.safetensors", 1000)
        (models / "next").write_text("2\n")
        (models / "next").replace(models / "reviews" / "current")
        wait_until(lambda: "model.safetensors" in replica.log())
        assert replica.metric("pith_follow_failures_total") == 1
        assert (models / ".draft").exists()
        assert "model.safetensors" in failed_start({}, "--follow", models).stderr

        # Its loading shows that the replica has looked since "reviews" went.
        (models / "reviews").rename(state / "away")
        (state / "away" / "current").write_text("1\n")
        (state / "away").rename(models / "zebra")
        wait_until(lambda: served(replica) == {"reviews": "1", "zebra": "1"})

        failures = replica.metric("pith_follow_failures_total")
        models.rename(state / "unmounted")
        wait_until(lambda: replica.metric("pith_follow_failures_total") > failures)
        assert len(served(replica)) == 2


def test_following_the_wrong_folder_is_explained(state, trainer):
    assert '"models"' in failed_start({}, "--follow", state).stderr
    assert "absent" in failed_start({}, "--follow", state / "absent").stderr
    assert "--state_dir" in failed_start({}, "--follow", state, "--state_dir", state).stderr


@contextlib.contextmanager
def load(client):
    """Eight callers, whose replies the list gathers. A failed call fails the test."""
    stop, replies = threading.Event(), []

    def keep_calling():
        while not stop.is_set():
            replies.append(client.explain(TEXT, budget_per_metric=200).response)

    with ThreadPoolExecutor(8) as pool:
        callers = [pool.submit(keep_calling) for _ in range(8)]
        try:
            wait_until(lambda: replies or any(caller.done() for caller in callers))
            if replies:
                yield replies
        finally:
            stop.set()
            for caller in callers:
                caller.result()


def test_replacing_a_model_under_load_fails_no_call_and_mixes_no_versions(
    state, trainer, follow, publish
):
    publish(seed=1)
    publish(seed=2)
    with follow() as replica, pith.Client(replica.address, retries=0) as client:
        with load(client) as replies:
            for version in "121212":
                go_to(trainer, version)
                wait_until(lambda v=version: replies[-1].settings.model_version == v)
        assert replica.metric("pith_calls_total", method="Explain") == len(replies)

    references = {v: Reference(state / "models" / "reviews" / v) for v in "12"}
    assert references["1"].logits(TEXT) != pytest.approx(references["2"].logits(TEXT), abs=1e-2)
    for reply in {r.SerializeToString(): r for r in map(without_usage, replies)}.values():
        reference, label = references[reply.settings.model_version], reply.target.index
        assert reply.target.logit == pytest.approx(reference.logits(TEXT)[label], abs=1e-4)
        for found in reply.explanations:
            removed = [unit + 1 for unit in range(10) if unit not in found.unit_indexes]
            expected = reference.run(TEXT, removed=removed).softmax(0)[label].item()
            assert found.masked_probability == pytest.approx(expected, abs=1e-5)


def without_usage(reply):
    reply.ClearField("usage")
    reply.ClearField("request_id")
    return reply


def answered(server):
    return server.metric("pith_calls_total", method="Explain", code="OK")


@pytest.mark.parametrize("end", ["kill", "terminate"])
def test_the_cpp_client_sees_no_failure_when_one_of_two_replicas_ends(follow, publish, end):
    publish()
    line = json.dumps({"text": TEXT}) + "\n"
    with follow() as doomed, follow() as survivor:
        command = [BUILD / "bin" / "pith", "explain", "--input", "-", "--json", "--budget", "200"]
        command += ["--server", f"{doomed.address},{survivor.address}"]
        pipe = subprocess.PIPE
        with (
            subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as client,
            ThreadPoolExecutor() as pool,
        ):
            output = pool.submit(client.stdout.read)
            client.stdin.write(line * 600)
            client.stdin.flush()
            wait_until(lambda: min(answered(doomed), answered(survivor)) >= 20)
            getattr(doomed.process, end)()
            client.stdin.write(line * 100)
            client.stdin.close()
            assert client.wait(PATIENCE) == 0
        doomed.process.wait(PATIENCE)
        replies = [json.loads(reply) for reply in output.result().splitlines()]
    assert [len(reply["explanations"]) for reply in replies] == [4] * 700


def test_the_python_client_sees_no_failure_when_one_of_two_replicas_is_killed(follow, publish):
    publish()
    with (
        follow() as doomed,
        follow("--max_connection_seconds", "1") as survivor,
        pith.Client(f"{doomed.address},{survivor.address}") as client,
        load(client) as replies,
    ):
        wait_until(lambda: min(answered(doomed), answered(survivor)) >= 20)
        doomed.kill()
        before = len(replies)
        wait_until(lambda: len(replies) > before + 200)
