"""Loading, going back, downloading and deleting."""

import collections
import shutil

import grpc

from tests.support.api import model_pb2, train_pb2
from tests.support.server import failed_start, refusal
from tests.support.training import endless, request


def load(server, name, **fields):
    return server.models.LoadModel(model_pb2.LoadModelRequest(name=name, **fields)).model


def delete(server, name, **fields):
    server.models.DeleteModel(model_pb2.DeleteModelRequest(name=name, **fields))


def download(server, name, **fields):
    files = collections.defaultdict(bytes)
    for piece in server.models.DownloadModel(model_pb2.DownloadModelRequest(name=name, **fields)):
        files[piece.file] += piece.data
    assert sum(map(len, files.values())) == piece.total_bytes
    return files


def listed(server):
    models = server.models.ListModels(model_pb2.ListModelsRequest(include_unloaded=True)).models
    return {model.name: (model.version, list(model.stored_versions)) for model in models}


def test_going_back_and_unloading_last_across_a_restart(start, base):
    with start() as server:
        server.train(**request(base, "m"))
        first = server.predict("good").prediction
        server.train(**request(base, "m", seed=1))
        assert server.predict("good").prediction != first
        assert load(server, "m", version="1").version == "1"
    with start() as server:
        assert server.predict("good").prediction == first
        server.models.UnloadModel(model_pb2.UnloadModelRequest(name="m"))
    with start() as server:
        assert refusal(server.predict, "good", model="m").reason == "MODEL_NOT_FOUND"
        assert listed(server) == {"m": ("", ["1", "2"])}
        assert load(server, "m").version == "2"


def test_a_call_in_flight_finishes_on_the_version_it_began_with(trainer, base):
    trainer.train(**request(base, "m"))
    trainer.train(**request(base, "m", seed=1))
    fields = {"budget_per_metric": 30_000, "reproducible": True, "metrics": [2]}
    text = "good bad fine dull " * 10
    expected = trainer.explain(text, **fields)
    call = trainer.stream(text, **fields)
    next(call)
    load(trainer, "m", version="1")
    delete(trainer, "m", version="2")
    assert trainer.predict("good").settings.model_version == "1"
    assert trainer.metric("pith_open_calls") == 1
    *_, last = call
    assert last.response.settings.model_version == "2"
    assert last.response.explanations == expected.explanations


def test_a_failed_load_leaves_the_old_version_serving(start, state, base):
    with start() as server:
        server.train(**request(base, "m"))
        server.train(**request(base, "m"))
        (state / "models" / "m" / "1" / "model.safetensors").write_bytes(b"torn")
        assert refusal(load, server, "m", version="1").code == grpc.StatusCode.DATA_LOSS
        assert '"1", "2"' in refusal(load, server, "m", version="3").message
        assert server.predict("good").settings.model_version == "2"
    (state / "models" / "m" / "2" / "config.json").write_text("{")
    with start() as server:
        assert "config.json" in server.log()
        assert listed(server) == {"m": ("", ["1", "2"])}


def test_a_download_is_the_stored_folder_and_carries_its_record(trainer, state, base, model_root):
    job = trainer.train(**request(base, "m", replace="REPLACE_ZERO_VECTOR"))
    files = download(trainer, "m")
    assert files == {path.name: path.read_bytes() for path in (state / "models/m/1").iterdir()}
    (model_root / "copy").mkdir()
    for name, contents in files.items():
        (model_root / "copy" / name).write_bytes(contents)
    assert load(trainer, "copy", source=str(model_root / "copy")).training == job.result


def test_deleting_spares_the_served_version_and_never_frees_a_number(trainer, state, base):
    trainer.train(**request(base, "m", epochs=1))
    trainer.train(**request(base, "m", epochs=1))
    assert refusal(delete, trainer, "m", version="2").reason == "MODEL_IN_USE"
    assert refusal(delete, trainer, "m").reason == "VERSION_REQUIRED"
    delete(trainer, "m", version="1")
    assert listed(trainer) == {"m": ("2", ["2"])}
    delete(trainer, "m", all_versions=True)
    assert listed(trainer) == {}
    assert not list(state.rglob("*.safetensors"))
    assert trainer.train(**request(base, "m", epochs=1)).model_version == "3"


def test_callers_can_load_only_from_allowed_folders(trainer, sources, model_root, tmp_path):
    inside = shutil.copytree(sources["reranker"], model_root / "inside")
    assert load(trainer, "a", source=str(inside), head="HEAD_REGRESSION").loaded
    assert trainer.predict("good").prediction.probability == -2

    outside = sources["bert"]
    (model_root / "link").symlink_to(outside)
    for source in (
        outside,
        tmp_path / "missing",
        model_root / "link",
        f"{model_root}/../{outside.parent.name}/{outside.name}",
        f"{model_root}-sibling",
        "./relative",
        "~/home",
    ):
        assert refusal(load, trainer, "a", source=str(source)).reason == "SOURCE_NOT_ALLOWED"
    assert (
        refusal(load, trainer, "a", source=str(model_root / "base-typo")).code
        == grpc.StatusCode.NOT_FOUND
    )
    assert trainer.predict("good").prediction.probability == -2


def test_no_name_reaches_outside_the_state_directory(trainer, state, base, tmp_path):
    trainer.train(**request(base, "m", epochs=1))
    bystander = shutil.copytree(state / "models" / "m", tmp_path / "bystander")
    names = [
        ("../../bystander", "1"),
        (str(bystander), "1"),
        ("m", "../../../bystander/1"),
        ("m", ".."),
    ]
    for name, version in [*names, ("m\0", "1"), (".", "m")]:
        for call in (load, download, delete):
            assert refusal(call, trainer, name, version=version).code == grpc.StatusCode.NOT_FOUND
    assert (bystander / "1" / "model.safetensors").exists()
    assert listed(trainer) == {"m": ("1", ["1"])}


def test_a_name_is_never_both_trained_and_loaded_from_a_source(
    start, state, base, sources, model_root
):
    with start() as server:
        server.train(**request(base, "m", epochs=1))
        other = shutil.copytree(sources["bert"], model_root / "other")
        assert refusal(load, server, "m", source=str(other)).reason == "MODEL_NAME_TAKEN"
    assert "trained here" in failed_start({"m": other}, "--state_dir", state).stderr


def test_an_unfinished_job_reserves_its_name(trainer, base, sources, model_root):
    source = str(shutil.copytree(sources["bert"], model_root / "rival"))
    jobs = [trainer.submit(**endless(base, name)) for name in ("running", "queued")]
    for job in reversed(jobs):
        name = job.settings.output_model
        assert refusal(load, trainer, name, source=source).reason == "MODEL_NAME_TAKEN"
        trainer.trainer.CancelJob(train_pb2.CancelJobRequest(id=job.id))
        assert load(trainer, name, source=source).loaded


def test_an_unloaded_models_series_are_removed(trainer, sources, model_root):
    def named():
        return {s.labels.get("model") for family in trainer.scrape() for s in family.samples} - {
            None
        }

    source = str(shutil.copytree(sources["bert"], model_root / "passing"))
    for name in ("stays", "goes"):
        load(trainer, name, source=source)
        trainer.why("Cold soup", model=name)
    assert named() == {"stays", "goes"}
    trainer.models.UnloadModel(model_pb2.UnloadModelRequest(name="goes"))
    assert named() == {"stays"}
    assert trainer.metric("pith_searches_total", model="stays") == 1
