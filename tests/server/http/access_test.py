"""Keys, TLS, and pages of other sites."""

import json
import shutil
import ssl

import pytest

from tests.server.http.support import SHORT, connect, fetch, reply_on
from tests.support.secrets import KEYS, tls_flags, write_secrets
from tests.support.server import failed_start, wait_until


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_secrets(tmp_path_factory.mktemp("secrets"))


def bearer(name):
    return {"Authorization": f"Bearer {KEYS.get(name, name)}"}


def trusting(files, own=None):
    context = ssl.create_default_context(cafile=files / "ca.crt")
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if own:
        context.load_cert_chain(files / f"{own}.crt", files / f"{own}.key")
    return context


def callers(server):
    return [json.loads(line).get("caller") for line in server.log().splitlines()]


def test_the_api_needs_a_key_with_the_right_before_a_body_is_read(start, files):
    with start("--keys_file", files / "keys") as server:
        for headers in ({}, bearer("wrong"), bearer("é")):
            reply = fetch(server, "/v1/why", SHORT, headers)
            assert (*reply.refusal, reply.headers["WWW-Authenticate"]) == (
                401,
                "KEY_REQUIRED",
                "Bearer",
            )
        assert fetch(server, "/v1/models").status == 401
        assert fetch(server, "/v1/why", SHORT, bearer("ops")).refusal == (403, "RIGHT_REQUIRED")
        assert fetch(server, "/v1/models", None, bearer("ops")).status == 200
        assert fetch(server, "/v1/why", SHORT, bearer("web") | {"Host": "any.test"}).status == 200
        assert callers(server)[-3:] == ["ops", "ops", "web"]
        assert not any(key in server.log() for key in KEYS.values())
        assert {fetch(server, path).status for path in ("/", "/openapi.json", "/healthz")} == {200}
        with connect(server) as connection:
            connection.sendall(b"POST /v1/why HTTP/1.1\r\nContent-Length: 1000\r\n\r\n")
            assert reply_on(connection).status == 401


def test_mutual_tls_admits_and_names_only_certified_callers(start, files):
    with start(*tls_flags(files), "--tls_client_ca", files / "ca.crt") as server:
        assert fetch(server, "/v1/why", SHORT, tls=trusting(files, "client")).status == 200
        assert fetch(server, "/v1/why", SHORT, tls=trusting(files, "server")).status == 200
        assert callers(server)[-2:] == ["client", "pith.test"]
        for tls in (trusting(files), trusting(files, "stranger"), None):
            with pytest.raises((ssl.SSLError, ConnectionError)):
                fetch(server, "/v1/why", SHORT, tls=tls)
        assert server.metric("pith_calls_total") == 2


def test_a_new_certificate_is_taken_up(start, files, tmp_path):
    def install(name):
        for suffix in ("crt", "key"):
            shutil.copy(files / f"{name}.{suffix}", tmp_path / f"server.{suffix}")

    def is_trusted():
        try:
            return fetch(server, "/healthz", tls=trusting(files)).status == 200
        except ssl.SSLCertVerificationError:
            return False

    install("stranger")
    with start(*tls_flags(tmp_path)) as server:
        assert not is_trusted()
        install("server")
        wait_until(is_trusted)


def test_it_does_not_open_to_other_machines_unguarded(small):
    complaint = failed_start({"m": small}, "--http_listen", "0.0.0.0:0").stderr
    assert '--http_listen "0.0.0.0:0" is open to other machines' in complaint


@pytest.mark.parametrize(
    ("headers", "reason"),
    [
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, None),
        ({"Host": "[::1]:1"}, None),
        ({"Host": "PITH.test", "Origin": "https://pith.test"}, None),
        ({"Origin": "https://proxy.test", "Sec-Fetch-Site": "same-origin"}, None),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, "ORIGIN_NOT_ALLOWED"),
        ({"Origin": "null"}, "ORIGIN_NOT_ALLOWED"),
        ({"Sec-Fetch-Site": "same-site"}, "ORIGIN_NOT_ALLOWED"),
        ({"Host": "other.test", "Origin": "http://other.test"}, "HOST_NOT_ALLOWED"),
        ({"Host": "127.0.0.1.other.test"}, "HOST_NOT_ALLOWED"),
        ({"Host": "localhost.other.test:1"}, "HOST_NOT_ALLOWED"),
    ],
)
def test_only_its_own_page_may_call_it_from_a_browser(web, headers, reason):
    for path, body in (("/v1/predict", SHORT), ("/v1/models", None)):
        reply = fetch(web, path, body, headers)
        assert reply.refusal == (403, reason) if reason else reply.status == 200
        assert "Access-Control-Allow-Origin" not in reply.headers
