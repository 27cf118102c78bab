"""The life of jobs and data sets."""

from concurrent.futures import ThreadPoolExecutor

import grpc

from tests.support.api import train_pb2
from tests.support.server import refusal, wait_until
from tests.support.training import endless, request, reviews


def upload(server, *parts, last=True):
    messages = [train_pb2.UploadDatasetRequest(examples=part) for part in parts]
    messages[-1].last = last
    return server.trainer.UploadDataset(iter(messages)).dataset


def datasets(server):
    return list(server.trainer.ListDatasets(train_pb2.ListDatasetsRequest()).datasets)


def cancel(server, job):
    return server.trainer.CancelJob(train_pb2.CancelJobRequest(id=job.id)).job


def test_watching_shows_progress_and_each_epoch_while_explain_keeps_answering(start, sources, base):
    with start(models={"bert": sources["bert"]}) as server:
        job = server.submit(**endless(base, "m", batch_size=128, warmup_fraction=0))
        assert job.progress.total_steps == 15_000
        seen = next(update for update in server.watch(job) if len(update.epochs) >= 2)
        assert seen.state == train_pb2.JOB_STATE_RUNNING
        assert seen.progress.step >= 30
        assert min(seen.progress.loss, seen.progress.examples_per_second) > 0
        assert seen.progress.time_left.seconds > 0
        assert seen.epochs[1].accuracy > 0.9

        step = server.job(job).progress.step
        while server.job(job).progress.step < step + 5:
            assert server.explain("A thin plot with charming leads").explanations
        assert server.metric("pith_jobs", state="running") == 1
        assert server.metric("pith_train_steps_total") >= 35
        assert server.metric("pith_train_examples_total") >= 3600
        assert server.metric("pith_train_loss") > 0


def test_jobs_run_in_order_and_can_be_cancelled_and_deleted(trainer, state, base):
    running, queued = (trainer.submit(**endless(base, "m")) for _ in range(2))
    last = trainer.submit(**request(base, "m", epochs=1))
    wait_until(lambda: trainer.job(running).progress.step)
    assert trainer.metric("pith_jobs", state="queued") == 2
    delete = train_pb2.DeleteJobRequest(id=running.id)
    assert refusal(trainer.trainer.DeleteJob, delete).reason == "JOB_NOT_ENDED"

    assert cancel(trainer, queued).state == train_pb2.JOB_STATE_CANCELLED
    assert trainer.job(running).state == train_pb2.JOB_STATE_RUNNING
    assert cancel(trainer, running).state == train_pb2.JOB_STATE_CANCELLED
    assert trainer.finish(last).model_version == "1"
    assert cancel(trainer, last).state == train_pb2.JOB_STATE_SUCCEEDED
    assert not list((state / "jobs").iterdir())

    first = trainer.trainer.ListJobs(train_pb2.ListJobsRequest(page_size=2))
    rest = trainer.trainer.ListJobs(train_pb2.ListJobsRequest(page_token=first.next_page_token))
    assert [job.id for job in [*first.jobs, *rest.jobs]] == [last.id, queued.id, running.id]
    assert rest.next_page_token == ""

    trainer.trainer.DeleteJob(delete)
    assert refusal(trainer.job, running).reason == "JOB_NOT_FOUND"
    assert refusal(list, trainer.watch(running)).reason == "JOB_NOT_FOUND"
    assert trainer.metric("pith_jobs", state="cancelled") == 1


def test_a_request_id_makes_retries_safe_even_at_once_and_across_a_restart(start, state, base):
    fields = endless(base, "m", request_id="once", class_weights={"positive": 2, "negative": 1})
    with start() as server, ThreadPoolExecutor(4) as pool:
        (job_id,) = {job.id for job in pool.map(lambda _: server.submit(**fields), range(4))}
        assert [folder.name for folder in (state / "jobs").iterdir()] == [job_id]
    with start() as server:
        assert server.submit(**fields).id == job_id
        failed = refusal(server.submit, **fields, seed=1)
        assert (failed.code, failed.reason) == (grpc.StatusCode.ALREADY_EXISTS, "REQUEST_ID_REUSED")


def test_an_upload_is_not_bound_by_the_message_size(trainer):
    part = [{"input": {"text": "good " * 20_000}, "label": "positive"}] * 30
    dataset = upload(trainer, *[part] * 7)
    assert (dataset.examples, dataset.bytes // 10**6) == (210, 21)


def test_uploaded_examples_train_like_inline_ones_and_the_job_outlives_them(trainer, state, base):
    examples = reviews(40)
    dataset = upload(trainer, examples[:7], examples[7:])
    assert upload(trainer, examples) == dataset
    assert datasets(trainer) == [dataset]

    blocker = trainer.submit(**endless(base, "other"))
    job = trainer.submit(**request(base, "m", train_examples=None, train_dataset=dataset.id))
    delete = train_pb2.DeleteDatasetRequest(id=dataset.id)
    trainer.trainer.DeleteDataset(delete)
    assert refusal(trainer.trainer.DeleteDataset, delete).reason == "DATASET_NOT_FOUND"
    cancel(trainer, blocker)

    uploaded = trainer.finish(job)
    inline = trainer.train(**request(base, "m", train_examples=examples))
    assert uploaded.settings == inline.settings
    weights = {(state / "models/m" / v / "model.safetensors").read_bytes() for v in ("1", "2")}
    assert len(weights) == 1


def test_a_broken_upload_stores_nothing(trainer):
    assert refusal(upload, trainer, reviews(5), last=False).reason == "UPLOAD_INCOMPLETE"
    assert refusal(upload, trainer, []).reason == "EXAMPLES_REQUIRED"
    assert refusal(upload, trainer, reviews(5), [{"input": {"text": "a"}}]).values["index"] == "5"
    assert datasets(trainer) == []


def test_a_page_of_jobs_ends_at_a_size(trainer, base):
    trainer.submit(**endless(base, "m"))
    labels = ["positive", "negative", *(f"{number:090}" for number in range(9998))]
    ids = [trainer.submit(**request(base, "m", labels=labels)).id for _ in range(5)]
    listed, token = [], None
    while token != "":
        page = trainer.trainer.ListJobs(train_pb2.ListJobsRequest(page_token=token))
        assert page.ByteSize() < 2.1 * 2**20
        listed += [job.id for job in page.jobs]
        token = page.next_page_token
    assert listed[:-1] == ids[::-1]
