"""The files and faults that the tests of Fetch() share."""

import random
from dataclasses import replace

from tests.core.hub.fake_hub import WEIGHTS, Reply, etag_of

MODEL = {
    "config.json": b'{"model_type": "bert"}',
    WEIGHTS: random.Random(0).randbytes(300_000),
    "tokenizer.json": b'{"model": {}}',
    "tokenizer_config.json": b'{"do_lower_case": false}',
    "added_tokens.json": b"",
}
UNREAD = {"README.md": b"# Name", "pytorch_model.bin": b"pickle", "vocab.txt": b"[PAD]\n"}
WEIGHTS_ETAG = etag_of(WEIGHTS, MODEL[WEIGHTS])
TOKEN = "hf_notARealToken"


def url_of(bound):
    return f"http://127.0.0.1:{bound.getsockname()[1]}"


def answer(status, headers=None):
    return lambda _: Reply(status, headers or {})


def with_headers(headers):
    return lambda reply: replace(reply, headers=reply.headers | headers)


def cut_after(size, hold=None):
    return lambda reply: replace(reply, cut_after=size, hold=hold)


def ranges(hub):
    return [request.headers["Range"] for request in hub.seen(host="storage")]


def write_files(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, contents in files.items():
        (folder / name).write_bytes(contents)
