"""Fetch() under the Hub's settings, and beside the huggingface_hub package on one cache."""

import fcntl
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.core.hub.fake_hub import REPO, WEIGHTS, FakeHub
from tests.core.hub.fetching import (
    MODEL,
    TOKEN,
    WEIGHTS_ETAG,
    answer,
    url_of,
    write_files,
)

pytestmark = pytest.mark.usefixtures("commit")


class TestSettings:
    @pytest.mark.parametrize(
        ("variables", "root"),
        [
            ({"HF_HOME": ""}, ".cache/huggingface/hub"),
            ({"XDG_CACHE_HOME": "xdg"}, "xdg/huggingface/hub"),
            ({"XDG_CACHE_HOME": "xdg", "HF_HOME": "~/home"}, "home/hub"),
            ({"HF_HOME": "home", "HF_HUB_CACHE": "direct"}, "direct"),
        ],
    )
    def test_finds_the_cache(self, fetch, tmp_path, commit, variables, root):
        expected = tmp_path / root / "models--org--name" / "snapshots" / commit
        assert fetch(**variables).folder == expected

    def test_the_token_goes_to_the_hub_alone(self, fetch, hub, cache):
        write_files(cache.parent, {"token": b"hf_fromTheFile"})
        fetch(HF_TOKEN=TOKEN)
        sent = {(request.host, request.headers["Authorization"]) for request in hub.requests}
        assert sent == {("hub", f"Bearer {TOKEN}"), ("storage", None)}

    @pytest.mark.parametrize(
        ("contents", "header"),
        [
            (f"{TOKEN}\n", f"Bearer {TOKEN}"),
            (f"\ufeff {TOKEN}\r\n", f"Bearer {TOKEN}"),
            (f"{TOKEN}\r\nX-Smuggled: 1", None),
        ],
    )
    def test_reads_the_token_file(self, fetch, hub, cache, contents, header):
        write_files(cache.parent, {"token": contents.encode()})
        outcome = fetch()
        assert hub.requests[0].headers["Authorization"] == header
        assert ("without a token" in outcome.log) == (header is None)
        assert TOKEN not in outcome.log

    @pytest.mark.parametrize("seconds", ["1500000000", "1e30", "inf"])
    def test_huge_timeouts_do_not_overflow(self, fetch, seconds):
        outcome = fetch(HF_HUB_ETAG_TIMEOUT=seconds, HF_HUB_DOWNLOAD_TIMEOUT=seconds)
        assert (outcome.files, outcome.log) == (MODEL, "")

    @pytest.mark.parametrize(
        ("name", "value"),
        [("HF_ENDPOINT", "file:///"), ("HF_HUB_ETAG_TIMEOUT", "soon"), ("HF_HUB_ETAG_TIMEOUT", 0)],
    )
    def test_names_a_bad_setting(self, fetch, name, value):
        outcome = fetch(**{name: value})
        assert outcome.error == ("INVALID_ARGUMENT", "HUB_SETTING_INVALID")
        assert name in outcome.message

    def test_goes_through_a_proxy(self, fetch, hub, idle_socket):
        hub.plain = True
        assert fetch(HF_ENDPOINT=url_of(idle_socket) + "/", http_proxy=hub.url).files == MODEL

    def test_https_needs_a_trusted_certificate_and_is_never_left(self, fetch, hub, tmp_path):
        key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
        command = (
            "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 "
            "-subj /CN=hub -addext subjectAltName=IP:127.0.0.1"
        )
        subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        with FakeHub(tls) as secure:
            secure.publish(MODEL)
            outcome = fetch(HF_ENDPOINT=secure.url)
            assert outcome.error == ("UNAVAILABLE", "HUB_CERTIFICATE_UNTRUSTED")
            for name in ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"]:
                outcome = fetch(HF_ENDPOINT=secure.url, HF_HOME=name, **{name: certificate})
                assert outcome.files == MODEL
            secure.inject(answer(302, {"Location": hub.url}))
            assert "not safe" in fetch(HF_ENDPOINT=secure.url, SSL_CERT_FILE=certificate).message
            assert not hub.requests


class TestBesideHuggingfaceHub:
    @pytest.fixture
    def python(self, environment):
        """Runs code in a new process, since the package reads the environment on import."""

        def run(code):
            env = environment | {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_XET": "1"}
            command = [sys.executable, "-c", f"import huggingface_hub as hf\n{code}"]
            done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
            assert done.returncode == 0, done.stderr
            return done.stdout.split()

        return run

    def test_it_uses_what_pith_downloaded(self, fetch, python, hub):
        folder = fetch().folder
        hub.requests.clear()
        printed = python(
            f"print(hf.hf_hub_download({REPO!r}, {WEIGHTS!r}))\n"
            f"print(hf.hf_hub_download({REPO!r}, 'config.json', local_files_only=True))\n"
            f"absent = hf.try_to_load_from_cache({REPO!r}, 'special_tokens_map.json')\n"
            "scan = hf.scan_cache_dir()\n"
            "print(absent is hf._CACHED_NO_EXIST, len(scan.warnings), scan.size_on_disk)"
        )
        size = sum(map(len, MODEL.values()))
        assert printed == [f"{folder}/{WEIGHTS}", f"{folder}/config.json", "True", "0", str(size)]
        assert not hub.seen(method="GET")

    def test_pith_uses_what_it_downloaded(self, fetch, python, hub):
        python(f"for name in {list(MODEL)}: hf.hf_hub_download({REPO!r}, name)")
        hub.requests.clear()
        assert fetch(HF_HUB_OFFLINE=1).files == MODEL
        assert fetch().files == MODEL
        assert not hub.seen(method="GET")

    def test_pith_waits_for_its_lock(self, fetch, hub, cache, blobs):
        locks = cache / ".locks" / "models--org--name"
        locks.mkdir(parents=True)
        with ThreadPoolExecutor() as pool, (locks / f"{WEIGHTS_ETAG}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            fetching = pool.submit(fetch)
            with pytest.raises(TimeoutError):
                fetching.result(timeout=1)
            write_files(blobs, {WEIGHTS_ETAG: MODEL[WEIGHTS]})
        assert fetching.result().files == MODEL
        assert not hub.seen(host="storage")
