"""TLS, keys and their rights, and what must never reach a log."""

import asyncio
import contextlib
import json
import queue
import shutil
import signal

import grpc
import pytest
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from tests.support.api import explain_pb2, model_pb2, pith, train_pb2
from tests.support.secrets import KEYS, tls_flags, write_secrets
from tests.support.server import PATIENCE, Server, failed_start, refusal, run_pith, wait_until

REFUSED, UNAVAILABLE = 3, 5
METHODS = [
    method
    for module in (explain_pb2, model_pb2, train_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
]


def bearer(key):
    return [("authorization", f"Bearer {key}")]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_secrets(tmp_path_factory.mktemp("secrets"))


@pytest.fixture(scope="module")
def keyed(sources, files):
    flags = ["--keys_file", files / "keys", "--log_format", "json", "--state_dir", files / "state"]
    with Server({"bert": sources["bert"]}, *flags) as server:
        yield server


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_every_method_checks_the_key_and_its_rights(keyed, method):
    def reason(metadata):
        call = keyed.channel.stream_stream(f"/{method.containing_service.full_name}/{method.name}")
        try:
            list(call(iter([b""]), metadata=metadata, timeout=PATIENCE))
        except grpc.RpcError as error:
            return error.code()
        return grpc.StatusCode.OK

    key = KEYS["both"]
    for wrong in ([], bearer(key[:-1]), bearer(key + "0"), bearer(""), [("authorization", key)]):
        assert reason(wrong) == grpc.StatusCode.UNAUTHENTICATED
    allowed = {"ops", "both"}
    if method.containing_service.name == "ExplainService":
        allowed = {"web", "both"}
    elif method.name in ("ListModels", "GetModel"):
        allowed = set(KEYS)
    refusals = (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED)
    assert {name for name in KEYS if reason(bearer(KEYS[name])) not in refusals} == allowed


def test_the_clients_send_a_key_and_health_needs_none(keyed, tmp_path):
    assert "PITH_KEY" in keyed.pith("predict", "Soup", env={}, code=REFUSED).stderr
    assert keyed.pith("health", env={}).stdout == "Serving.\n"
    keyed.pith("predict", "Soup", env={"PITH_KEY": KEYS["web"]})
    (tmp_path / "key").write_text(f"\ufeff{KEYS['web']}\r\n")
    assert "manage" in keyed.pith("jobs", "--key_file", tmp_path / "key", code=REFUSED).stderr
    assert "ASCII" in keyed.pith("jobs", env={"PITH_KEY": "one\ntwo"}, code=2).stderr

    with pith.Client(keyed.address, key=KEYS["ops"]) as client:
        with pytest.raises(pith.PithError) as caught:
            client.predict("Soup")
        assert (caught.value.reason, caught.value.values) == (
            "RIGHT_REQUIRED",
            {"right": "explain"},
        )


def test_texts_and_keys_reach_neither_the_log_nor_the_metrics(keyed):
    text = {"text": "xyzzy plugh"}
    good, bad = bearer(KEYS["both"]), bearer("xyzzy" * 8)
    keyed.stub.Explain(explain_pb2.ExplainRequest(input=text), metadata=good)
    for request, metadata in [
        ({"input": text}, bad),
        ({"input": {"text": "xyzzy " * 600}}, good),
        ({"input": text, "model": "xyzzy"}, good),
        ({"input": text, "target_label": "xyzzy"}, [*good, ("x-request-id", "xyzzy plugh")]),
    ]:
        refusal(keyed.stub.Explain, explain_pb2.ExplainRequest(**request), metadata=metadata)
    not_utf8 = (
        explain_pb2.PredictRequest(input=text).SerializeToString().replace(b"pl", b"\xff\xff")
    )
    refusal(keyed.channel.unary_unary("/pith.v1.ExplainService/Predict"), not_utf8, metadata=good)

    seen = keyed.log() + repr(keyed.scrape())
    assert not [secret for secret in ["xyzzy", *KEYS.values()] if secret in seen]
    lines = [json.loads(line) for line in keyed.log().splitlines()]
    assert (lines[-1]["caller"], lines[-1]["reason"]) == ("both", "MALFORMED_REQUEST")


@pytest.mark.parametrize(
    ("limit", "gauge", "held"),
    [
        (["--max_calls", "4"], "pith_open_calls", 2),
        (["--max_admitted_tokens", "10000000"], "pith_admitted_tokens", 5_000_000),
    ],
)
def test_one_caller_cannot_take_all_the_room(sources, files, limit, gauge, held):
    endless = explain_pb2.ExplainRequest(
        input={"text": "word " * 400}, metrics=[2], budget_per_metric=100_000
    )
    short = explain_pb2.PredictRequest(input={"text": "Soup"})
    flags = ["--keys_file", files / "keys", "--caller_share", "0.5", *limit]
    with Server({"bert": sources["bert"]}, *flags) as server:
        calls = [server.stub.Explain.future(endless, metadata=bearer(KEYS["web"])) for _ in "ab"]
        wait_until(lambda: server.metric(gauge) == held)
        error = refusal(server.stub.Predict, short, metadata=bearer(KEYS["web"]))
        assert (error.reason, error.values["caller_limit"]) == ("SERVER_BUSY", str(held))
        assert server.stub.Predict(short, metadata=bearer(KEYS["both"])).prediction.label
        for call in calls:
            call.cancel()
        wait_until(lambda: server.metric(gauge) == 0)


def test_tls_serves_clients_that_trust_it_and_no_others(sources, files):
    flags = [*tls_flags(files), "--health_listen", "127.0.0.1:0", "--log_format", "json"]
    with Server({"bert": sources["bert"]}, *flags) as server:
        server.pith("predict", "Soup", "--tls_ca", files / "ca.crt")
        server.pith(
            "health", env={"PITH_TLS_CA": files / "ca.crt", "PITH_TLS_SERVER_NAME": "pith.test"}
        )
        for wrong in (
            [],
            ["--tls"],
            ["--tls_ca", files / "stranger.crt"],
            ["--tls_ca", files / "ca.crt", "--tls_server_name", "other.test"],
        ):
            failed = server.pith("predict", "Soup", "--retries", "0", *wrong, code=UNAVAILABLE)
            assert "TLS" in failed.stderr
        assert "CERTIFICATE" in server.pith("health", "--tls_ca", files / "keys", code=2).stderr

        run_pith("health", "--server", server.health_address)
        assert (
            "does not offer" in run_pith("models", "--server", server.health_address, code=1).stderr
        )
        assert all(json.loads(line)["severity"] for line in server.log().splitlines())


def test_mutual_tls_takes_only_the_authoritys_clients_and_names_them(sources, files):
    flags = [*tls_flags(files), "--tls_client_ca", files / "ca.crt", "--log_calls", "true"]
    trust = ["predict", "Soup", "--retries", "0", "--tls_ca", files / "ca.crt"]
    tls = pith.Tls(files / "ca.crt", files / "client.crt", files / "client.key")

    async def predict_with_asyncio(address):
        async with pith.AsyncClient(address, tls=tls) as client:
            return await client.predict("Soup")

    with Server({"bert": sources["bert"]}, *flags) as server:
        server.pith(*trust, code=UNAVAILABLE)
        server.pith(*trust, *tls_flags(files, "stranger"), code=UNAVAILABLE)
        server.pith(*trust, *tls_flags(files, "client"))
        with pith.Client(server.address, tls=tls) as client:
            assert client.predict("Soup").prediction.label
        assert asyncio.run(predict_with_asyncio(server.address)).prediction.label
        assert server.log().count('caller="client"') == 3


@pytest.mark.parametrize("host", ["0.0.0.0", "[::]", "pith.test", "127.0.0.1.test"])
def test_listening_beyond_loopback_needs_tls_keys_or_a_flag(files, tmp_path, host):
    # The model is missing, so that a server which passes the guard stops before it listens.
    def complaint(*flags):
        flags = ["--listen", f"{host}:0", "--metrics_listen", "off", *flags]
        return failed_start({"a": tmp_path / "absent"}, *flags).stderr

    assert "--allow_insecure" in complaint()
    for flags in (["--allow_insecure"], ["--keys_file", files / "keys"], tls_flags(files)):
        assert "Cannot load model" in complaint(*flags)


@pytest.mark.parametrize(
    ("names", "hint"),
    [
        ({"--tls_cert": "server.crt"}, "--tls_key"),
        ({"--tls_client_ca": "ca.crt"}, "--tls_cert"),
        ({"--tls_cert": "server.crt", "--tls_key": "client.key"}, "is not the key"),
        ({"--tls_cert": "server.key", "--tls_key": "server.key"}, "no certificate"),
        ({"--tls_cert": "server.crt", "--tls_key": "server.crt"}, "no private key"),
        ({"--tls_cert": "server.crt", "--tls_key": "server.key", "--tls_client_ca": "keys"}, "PEM"),
        ({"--keys_file": "absent"}, "absent"),
        ({"--flagfile": "keys"}, "line 3"),
    ],
)
def test_files_that_do_not_fit_are_explained(sources, files, names, hint):
    flags = [part for flag, name in names.items() for part in (flag, files / name)]
    complaint = failed_start({"a": sources["bert"]}, *flags).stderr
    assert hint in complaint
    assert KEYS["web"] not in complaint


def test_an_empty_path_does_not_turn_a_guard_off(sources):
    for flags in (["--keys_file", ""], ["--tls_cert", "", "--tls_key", ""]):
        assert "empty" in failed_start({"a": sources["bert"]}, *flags).stderr


def test_a_caller_without_a_key_gets_no_reflection_and_is_refused_before_it_sends(keyed):
    def services(metadata):
        stub = reflection_pb2_grpc.ServerReflectionStub(keyed.channel)
        request = reflection_pb2.ServerReflectionRequest(list_services="")
        return list(stub.ServerReflectionInfo(iter([request]), metadata=metadata))

    assert services(bearer(KEYS["web"]))
    refusal(services, [])

    never = queue.SimpleQueue()
    train = keyed.channel.stream_unary("/pith.v1.TrainService/Train")
    assert refusal(train, iter(never.get, None), timeout=PATIENCE).reason == "KEY_REQUIRED"
    never.put(None)


@pytest.mark.parametrize(
    ("contents", "hint"),
    [
        ("# none", "holds no key"),
        ("{key}", "NAME RIGHTS KEY"),
        ("a {key} explain", "rights"),
        ("a explain short", "24 characters"),
        ("a/{key} explain {key}", "name"),
        ("a explain {key}\nb manage {key}", "line 2"),
    ],
)
def test_a_bad_file_of_keys_is_explained_without_showing_a_key(sources, tmp_path, contents, hint):
    (tmp_path / "keys").write_text(contents.format(key=KEYS["web"]))
    complaint = failed_start({"a": sources["bert"]}, "--keys_file", tmp_path / "keys").stderr
    assert hint in complaint
    assert KEYS["web"] not in complaint


def test_new_keys_take_effect_without_a_restart_and_a_bad_file_changes_nothing(sources, tmp_path):
    def accepts(name):
        request = explain_pb2.PredictRequest(input={"text": "Soup"})
        return not server.stub.Predict.future(request, metadata=bearer(KEYS[name])).exception()

    keys = tmp_path / "keys"
    keys.write_text(f"web explain {KEYS['web']}")
    with Server({"bert": sources["bert"]}, "--keys_file", keys) as server:
        assert (accepts("web"), accepts("both")) == (True, False)
        keys.write_text(f"both explain {KEYS['both']}")
        server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: accepts("both"))
        assert not accepts("web")
        keys.write_text(f"web {KEYS['web']}")
        wait_until(lambda: "The old keys stay in force" in server.log())
        assert (accepts("web"), accepts("both")) == (False, True)
        assert KEYS["web"] not in server.log()


def test_a_new_certificate_is_served_once_its_key_is_there_too(sources, files, tmp_path):
    def trusted_by(authority):
        tls = pith.Tls(
            files / authority, server_name="pith.test" if authority == "ca.crt" else "stranger"
        )
        with (
            pith.Client(server.address, tls=tls, retries=0) as client,
            contextlib.suppress(pith.PithError),
        ):
            return bool(client.predict("Soup").prediction.label)
        return False

    for kind in ("crt", "key"):
        shutil.copy(files / f"stranger.{kind}", tmp_path / f"live.{kind}")
    with Server({"bert": sources["bert"]}, *tls_flags(tmp_path, "live")) as server:
        shutil.copy(files / "server.crt", tmp_path / "live.crt")
        wait_until(lambda: "The old certificates stay in force" in server.log())
        assert (trusted_by("stranger.crt"), trusted_by("ca.crt")) == (True, False)
        shutil.copy(files / "server.key", tmp_path / "live.key")
        wait_until(lambda: "Reloaded the certificates" in server.log())
        assert (trusted_by("stranger.crt"), trusted_by("ca.crt")) == (False, True)
