"""What a release stored opens in every later one.

formats/state-N.tar.gz is a state directory as the release that introduced format N left it. Never
rewrite one; add another with each new format. Each holds:

- model "tone", with versions 1 and 2, and version 1 being served;
- jobs that succeeded (two), were cancelled, and were paused in their second epoch;
- one data set;
- expected.json: the served model's logits for "good film", and what the paused job went on to
  make when that release ran it to its end.

Those of format 2 all learn scores.
"""

import json
import tarfile
from pathlib import Path

import pytest

from tests.support.api import model_pb2, train_pb2
from tests.support.checkpoints import logits_of

ARCHIVES = sorted((Path(__file__).parent / "formats").glob("state-*.tar.gz"))


def unpack(archive, state):
    with tarfile.open(archive) as files:
        for member in files:
            path = state / member.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(files.extractfile(member).read())


def test_the_first_releases_models_and_jobs_keep_the_inputs_that_they_were_trained_on(start, state):
    unpack(ARCHIVES[0], state)
    for path in state.glob("**/tokenizer_config.json"):
        ignored = {"model_input_names": ["input_ids", "attention_mask"], "truncation_side": "left"}
        path.write_text(
            json.dumps(json.loads(path.read_text()) | ignored | {"model_max_length": 6})
        )
    text = {"text": "good film", "text_pair": "good " * 8 + "film", "overflow": "OVERFLOW_TRUNCATE"}
    with start() as server:
        paused = server.trainer.ListJobs(train_pb2.ListJobsRequest()).jobs[0]
        for name in "tone", server.finish(paused).settings.output_model:
            assert not server.tokenize(text, model=name).HasField("truncation")
            cut = server.tokenize(text | {"max_tokens": 8}, model=name)
            assert {token.type_id for token in cut.tokens} == {0, 1}
            assert [span.end for span in cut.truncation.dropped] == [len(text["text_pair"])]


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_stored_state_directory_opens_whole(start, state, archive):
    unpack(archive, state)
    expected = json.loads((state / "expected.json").read_text())

    with start() as server:
        paused, cancelled, *succeeded = server.trainer.ListJobs(train_pb2.ListJobsRequest()).jobs
        assert cancelled.state == train_pb2.JOB_STATE_CANCELLED
        assert [job.model_version for job in succeeded] == ["2", "1"]

        tone = server.models.GetModel(model_pb2.GetModelRequest(name="tone")).model
        assert (tone.version, list(tone.stored_versions)) == ("1", ["1", "2"])
        assert tone.training == succeeded[1].result
        served = logits_of(server.predict("good film", model="tone").prediction)
        assert served == pytest.approx(expected["tone"], abs=1e-4)

        # Another processor rounds differently, but another order or other masks would show.
        epochs = server.finish(paused).epochs
        assert [epoch.loss for epoch in epochs] == pytest.approx(expected["losses"], abs=1e-4)
        errors = [e.regression.mean_squared_error for e in epochs if e.HasField("regression")]
        assert errors == pytest.approx(expected.get("squared_errors", []), abs=1e-4)

        (dataset,) = server.trainer.ListDatasets(train_pb2.ListDatasetsRequest()).datasets
        job = server.train(
            base_model="tone", output_model="tone", train_dataset=dataset.id, epochs=1
        )
        assert job.model_version == "3"
