"""Fetch() against a fake Hub."""

import hashlib
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.core.hub.fake_hub import REPO, WEIGHTS, Reply, etag_of
from tests.core.hub.fetching import (
    MODEL,
    TOKEN,
    UNREAD,
    WEIGHTS_ETAG,
    answer,
    cut_after,
    ranges,
    url_of,
    with_headers,
    write_files,
)

pytestmark = pytest.mark.usefixtures("commit")


class TestSources:
    @pytest.mark.parametrize("source", [REPO, f"./{REPO}/", f"~/{REPO}"])
    def test_an_existing_folder_wins(self, fetch, hub, tmp_path, source):
        write_files(tmp_path / REPO, MODEL | UNREAD)
        listing = "".join(f"{hashlib.sha256(MODEL[n]).hexdigest()}  {n}\n" for n in sorted(MODEL))
        outcome = fetch(source)
        assert outcome.folder == tmp_path / REPO
        assert outcome.version == hashlib.sha256(listing.encode()).hexdigest()[:12]
        assert not hub.requests

    @pytest.mark.parametrize(
        "source", ["./a", "../a", "/no-such", "~/a", "a/", "a/b/c", "models/a"]
    )
    def test_a_missing_path_is_not_sent_to_the_hub(self, fetch, hub, tmp_path, source):
        (tmp_path / "models").mkdir()
        assert fetch(source).error == ("NOT_FOUND", "MODEL_FOLDER_NOT_FOUND")
        assert not hub.requests

    def test_a_revision_marks_an_id_that_resembles_a_local_path(self, fetch, tmp_path):
        (tmp_path / "org").mkdir()
        assert "add @main" in fetch().message
        assert fetch(f"{REPO}@main").files == MODEL

    def test_a_web_address_is_refused(self, fetch, hub):
        assert fetch(f"{hub.url}/{REPO}").error == ("INVALID_ARGUMENT", "MODEL_SOURCE_INVALID")

    def test_a_revision_may_hold_slashes(self, fetch, hub):
        other = hub.publish(MODEL, "refs/pr/7")
        assert fetch(f"{REPO}@refs/pr/7").version == other
        assert fetch(f"{REPO}@refs/pr/7", HF_HUB_OFFLINE=1).version == other


class TestDownloading:
    @pytest.mark.parametrize("plain", [False, True])
    def test_takes_only_what_pith_reads_and_only_once(self, fetch, hub, commit, plain):
        hub.plain = plain
        first = fetch()
        assert (first.version, first.files, first.log) == (commit, MODEL, "")

        hub.requests.clear()
        assert fetch(f"{REPO}@{commit}").records == first.records[-1:]
        assert not hub.requests
        assert fetch().records == first.records[-1:]
        # The one request is redirected once by a Hub that is not plain.
        seen = [(request.method, request.file) for request in hub.requests]
        assert seen == [("HEAD", "config.json")] * (1 if plain else 2)

    @pytest.mark.parametrize("names", [["vocab.txt"], ["vocab.json", "merges.txt"]])
    def test_takes_the_older_vocabulary_without_tokenizer_json(self, fetch, hub, names):
        files = MODEL | {name: name.encode() for name in names}
        del files["tokenizer.json"]
        hub.publish(files)
        assert fetch().files == files

    def test_reports_progress_from_nothing_to_the_whole(self, fetch):
        progress = fetch().all("progress")
        done = [int(done) for name, done, _ in progress if name == WEIGHTS]
        assert done[0] == 0
        assert len(done) > 2
        assert done == sorted(done)
        whole = [(name, int(total)) for name, done, total in progress if done == total]
        assert sorted(whole) == sorted((name, len(contents)) for name, contents in MODEL.items())

    def test_stays_on_one_commit_when_the_branch_moves(self, fetch, hub):
        def push(reply):
            hub.publish(dict.fromkeys(MODEL, b"newer"))
            return reply

        hub.inject(push, times=1)
        assert fetch().files == MODEL

    def test_a_new_commit_reuses_unchanged_files(self, fetch, hub):
        fetch()
        newer = hub.publish(MODEL | {"config.json": b"{}"})
        hub.requests.clear()
        outcome = fetch()
        assert (outcome.version, outcome.files) == (newer, MODEL | {"config.json": b"{}"})
        assert {request.file for request in hub.seen(method="GET")} == {"config.json"}

    def test_replaces_a_deleted_blob(self, fetch, blobs):
        fetch()
        (blobs / WEIGHTS_ETAG).unlink()
        assert fetch().files == MODEL

    def test_two_fetches_at_once_download_each_file_once(self, fetch, hub):
        hub.inject(lambda reply: time.sleep(0.5) or reply, host="storage")
        with ThreadPoolExecutor() as pool:
            outcomes = list(pool.map(fetch, [REPO, REPO]))
        assert [outcome.files for outcome in outcomes] == [MODEL, MODEL]
        assert len(hub.seen(host="storage")) == 1


class TestFaults:
    def test_retries_a_busy_server(self, fetch, hub):
        hub.inject(answer(503), times=2, file="config.json")
        hub.inject(answer(500), times=1, host="storage")
        assert fetch().files == MODEL

    def test_waits_as_long_as_a_rate_limit_asks(self, fetch, hub):
        hub.inject(answer(429, {"Retry-After": 1}), times=1)
        start = time.monotonic()
        assert fetch().files == MODEL
        assert time.monotonic() - start >= 1

    def test_waits_for_the_limit_that_has_run_out_and_says_so(self, fetch, hub):
        limits = '"api";r=7;t=900, "resolvers";r=0;t=1'
        hub.inject(answer(429, {"RateLimit": limits}), times=1)
        start = time.monotonic()
        fetched = fetch()
        assert time.monotonic() - start >= 2
        assert fetched.files == MODEL
        assert "Retrying in 2s" in fetched.log
        assert "limiting the rate" in fetched.log

    def test_does_not_wait_for_hours(self, fetch, hub):
        hub.inject(answer(429, {"RateLimit": '"resolvers";r=0;t=7199'}))
        assert "a wait of 7200 s" in fetch().message
        assert len(hub.requests) == 1

    def test_resumes_for_as_long_as_it_gains_ground(self, fetch, hub):
        hub.inject(cut_after(50_000), host="storage")
        assert fetch().files == MODEL
        assert ranges(hub) == [None] + [f"bytes={n * 50_000}-" for n in range(1, 6)]

    def test_resumes_after_a_stall(self, fetch, hub):
        hub.inject(cut_after(1000, hold=hub.closing), times=1, host="storage")
        assert fetch(HF_HUB_DOWNLOAD_TIMEOUT=0.5).files == MODEL
        assert ranges(hub) == [None, "bytes=1000-"]

    def test_copes_with_a_server_that_ignores_range(self, fetch, hub):
        hub.inject(cut_after(100_000), times=1, host="storage")
        hub.inject(lambda _: Reply(200, body=MODEL[WEIGHTS]), host="storage")
        assert fetch().files == MODEL
        assert len(ranges(hub)) == 2

    def test_gives_up_and_the_next_run_continues(self, fetch, hub):
        hub.inject(cut_after(1000), times=1, host="storage")
        hub.inject(answer(502), times=4, host="storage")
        outcome = fetch()
        assert outcome.error == ("UNAVAILABLE", "HUB_UNREACHABLE")
        assert "HTTP 502" in outcome.message
        assert fetch(HF_HUB_OFFLINE=1).error == ("FAILED_PRECONDITION", "HUB_OFFLINE")
        hub.requests.clear()
        assert fetch().files == MODEL
        assert ranges(hub) == ["bytes=1000-"]

    @pytest.mark.parametrize("size", [1000, 300_000, 400_000])
    def test_starts_afresh_after_a_damaged_leftover(self, fetch, blobs, size):
        write_files(blobs, {f"{WEIGHTS_ETAG}.incomplete": bytes(size)})
        assert fetch().files == MODEL

    @pytest.mark.parametrize("name", ["config.json", WEIGHTS])
    def test_keeps_nothing_that_fails_its_checksum(self, fetch, hub, blobs, name):
        hub.inject(lambda reply: replace(reply, body=reply.body[::-1]), method="GET", file=name)
        outcome = fetch()
        assert outcome.error == ("DATA_LOSS", "CHECKSUM_MISMATCH")
        assert name in outcome.message
        assert not list(blobs.glob(etag_of(name, MODEL[name]) + "*"))

    @pytest.mark.parametrize(
        ("change", "cause"),
        [
            (lambda reply: replace(reply, body=reply.body * 2), "more of"),
            (lambda _: Reply(206, {"Content-Range": "bytes 5-9/10"}, b"56789"), "wrong part"),
            (answer(302, {"Location": "file:///no-such"}), "not safe"),
            (answer(302, {"Location": WEIGHTS}), "more than 10 times"),
        ],
    )
    def test_refuses_a_download_that_goes_astray(self, fetch, hub, change, cause):
        hub.inject(change, method="GET", file=WEIGHTS)
        outcome = fetch()
        assert outcome.error == ("UNAVAILABLE", "HUB_BAD_REPLY")
        assert cause in outcome.message

    @pytest.mark.parametrize(
        ("name", "header", "value"),
        [
            ("config.json", "X-Repo-Commit", "../../escaped".ljust(40, "a")),
            ("config.json", "X-Repo-Commit", None),
            (WEIGHTS, "X-Repo-Commit", "f" * 40),
            (WEIGHTS, "ETag", "../../escaped".ljust(64, "a")),
            (WEIGHTS, "ETag", None),
            (WEIGHTS, "X-Linked-Size", "-1"),
        ],
    )
    def test_writes_nothing_on_bad_metadata(self, fetch, hub, tmp_path, name, header, value):
        hub.plain = True
        hub.inject(with_headers({header: value}), file=name)
        assert fetch().error == ("UNAVAILABLE", "HUB_BAD_REPLY")
        assert not list(tmp_path.iterdir())

    def test_sees_beforehand_that_a_file_cannot_fit(self, fetch, hub):
        hub.inject(with_headers({"X-Linked-Size": 2**62}), file=WEIGHTS)
        assert fetch().error == ("RESOURCE_EXHAUSTED", "DISK_FULL")
        assert not hub.seen(host="storage")

    def test_reports_a_disk_that_fills_up_and_recovers(self, fetch, hub, blobs):
        blobs.mkdir(parents=True)
        (blobs / f"{WEIGHTS_ETAG}.incomplete").symlink_to("/dev/full")
        assert fetch().error == ("RESOURCE_EXHAUSTED", "DISK_FULL")
        assert len(hub.seen(host="storage")) == 1
        assert fetch().files == MODEL

    def test_reports_a_cache_that_cannot_be_written(self, fetch, tmp_path):
        (tmp_path / "file").touch()
        outcome = fetch(HF_HUB_CACHE=tmp_path / "file")
        assert outcome.error == ("FAILED_PRECONDITION", "FILE_UNWRITABLE")


class TestRefusals:
    @pytest.mark.parametrize(
        ("status", "code", "error", "remedy"),
        [
            (404, "RepoNotFound", ("NOT_FOUND", "HUB_MODEL_NOT_FOUND"), "spelling"),
            (401, "RepoNotFound", ("NOT_FOUND", "HUB_MODEL_NOT_FOUND"), "HF_TOKEN"),
            (404, None, ("NOT_FOUND", "HUB_MODEL_NOT_FOUND"), "spelling"),
            (404, "RevisionNotFound", ("NOT_FOUND", "HUB_REVISION_NOT_FOUND"), "branch"),
            (404, "EntryNotFound", ("NOT_FOUND", "MODEL_FILE_MISSING"), "config.json"),
            (403, "GatedRepo", ("PERMISSION_DENIED", "HUB_MODEL_GATED"), "Ask for access"),
            (401, None, ("UNAUTHENTICATED", "HUB_UNAUTHORIZED"), "HF_TOKEN"),
            (403, None, ("PERMISSION_DENIED", "HUB_FORBIDDEN"), "HF_TOKEN"),
        ],
    )
    def test_tells_them_apart_without_retrying(self, fetch, hub, status, code, error, remedy):
        hub.inject(answer(status, {"X-Error-Code": code, "X-Error-Message": TOKEN}))
        outcome = fetch(HF_TOKEN=TOKEN)
        assert outcome.error == error
        assert REPO in outcome.message
        assert remedy in outcome.message
        assert TOKEN not in outcome.message + outcome.log
        # What has no config.json may be an adapter.
        may_be_adapter = status == 404 and code in (None, "EntryNotFound")
        asked = [request.file for request in hub.requests]
        assert asked == ["config.json"] + ["adapter_config.json"] * may_be_adapter

    def test_does_not_remember_that_weights_were_missing(self, fetch, hub):
        hub.publish(MODEL)
        hub.inject(answer(404), times=1, file=WEIGHTS)
        assert WEIGHTS in fetch().message
        assert fetch().files == MODEL

    def test_points_to_the_cached_copy(self, fetch, hub):
        fetch()
        hub.inject(answer(401))
        outcome = fetch()
        assert outcome.error == ("UNAUTHENTICATED", "HUB_UNAUTHORIZED")
        assert "HF_HUB_OFFLINE=1" in outcome.message


class TestWithoutTheHub:
    @pytest.mark.parametrize("value", ["1", "on", "Yes", "TRUE"])
    def test_offline_mode_sends_nothing(self, fetch, hub, value):
        assert fetch(HF_HUB_OFFLINE=value).error == ("FAILED_PRECONDITION", "HUB_OFFLINE")
        assert not hub.requests
        fetch(HF_HUB_OFFLINE=0)
        hub.requests.clear()
        assert fetch(HF_HUB_OFFLINE=value).files == MODEL
        assert not hub.requests

    @pytest.mark.parametrize("listening", [False, True])
    def test_falls_back_promptly_whatever_the_timeout(self, fetch, commit, idle_socket, listening):
        fetch()
        if listening:
            idle_socket.listen()
        start = time.monotonic()
        outcome = fetch(HF_ENDPOINT=url_of(idle_socket), HF_HUB_ETAG_TIMEOUT=1_500_000_000)
        assert time.monotonic() - start < 8
        assert outcome.files == MODEL
        assert f"WARNING Using the cached commit {commit}" in outcome.log
        assert "Retrying" not in outcome.log

    def test_keeps_the_last_snapshot_until_the_next_is_whole(self, fetch, hub, commit):
        fetch()
        hub.publish(MODEL | {WEIGHTS: b"newer"})
        hub.inject(answer(400), method="GET", file=WEIGHTS)
        assert fetch().version == commit
        assert fetch(HF_HUB_OFFLINE=1).version == commit

    @pytest.mark.parametrize("marked", [True, False])
    def test_a_read_only_cache_serves(self, fetch, cache, blobs, marked):
        fetch()
        if not marked:
            shutil.rmtree(blobs.parent / ".no_exist")
        # Root ignores permissions unless it gives up that capability.
        wrapper = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"]
        subprocess.run(["chmod", "-R", "a-w", cache], check=True)
        try:
            outcome = fetch(wrapper=wrapper if os.geteuid() == 0 else ())
        finally:
            subprocess.run(["chmod", "-R", "u+w", cache], check=True)
        assert (outcome.files, outcome.log) == (MODEL, "")
        assert (blobs.parent / ".no_exist").exists() == marked

    def test_warns_if_the_tokenizer_settings_may_be_missing(self, fetch):
        (fetch().folder / "tokenizer_config.json").unlink()
        assert "has no tokenizer_config.json" in fetch(HF_HUB_OFFLINE=1).log

    def test_a_ref_must_hold_a_commit(self, fetch, blobs, commit):
        fetch()
        ref = blobs.parent / "refs" / "main"
        ref.write_text(f"{commit}\r\n")
        assert fetch(HF_HUB_OFFLINE=1).version == commit
        ref.write_text(f"../snapshots/{commit}")
        assert fetch(HF_HUB_OFFLINE=1).error == ("FAILED_PRECONDITION", "HUB_OFFLINE")


class TestOtherFormsOfWeights:
    SETTINGS = {name: contents for name, contents in MODEL.items() if name != WEIGHTS}
    SHARDS = {
        f"{WEIGHTS}.index.json": b'{"weight_map": {"a": "a.safetensors", "b": "b.safetensors"}}',
        "a.safetensors": b"first",
        "b.safetensors": b"second",
    }

    def test_takes_the_pickle_only_where_there_is_nothing_else(self, fetch, hub):
        hub.publish(self.SETTINGS | UNREAD)
        assert fetch().files == self.SETTINGS | {"pytorch_model.bin": b"pickle"}

    def test_takes_the_shards_that_the_index_names(self, fetch, hub):
        hub.publish(self.SETTINGS | UNREAD | self.SHARDS | {"c.safetensors": b"unnamed"})
        assert fetch().files == self.SETTINGS | self.SHARDS
        assert fetch(HF_HUB_OFFLINE=1).files == self.SETTINGS | self.SHARDS

    def test_a_cached_copy_that_lacks_a_shard_is_not_taken_for_whole(self, fetch, hub):
        hub.publish(self.SETTINGS | self.SHARDS)
        (fetch().folder / "b.safetensors").unlink()
        assert fetch(HF_HUB_OFFLINE=1).error[1] == "HUB_OFFLINE"
        assert fetch().files == self.SETTINGS | self.SHARDS
