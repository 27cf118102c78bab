"""A Hub and its storage host on loopback, with faults to order."""

import hashlib
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

REPO = "org/name"
WEIGHTS = "model.safetensors"


@dataclass
class Request:
    host: str  # "hub" or "storage"
    method: str
    path: str
    headers: Message

    @property
    def file(self):
        return self.path.rsplit("/", 1)[-1]


@dataclass
class Reply:
    status: int
    headers: dict = field(default_factory=dict)
    body: bytes = b""
    cut_after: int | None = None  # Bytes of the body to send before hanging up.
    hold: threading.Event | None = None  # With `cut_after`, what to wait for before hanging up.


@dataclass
class Fault:
    change: Callable[[Reply], Reply]
    times: float
    where: dict


def is_weights(name):
    return name.endswith((".safetensors", ".bin"))


def etag_of(name, contents):
    if is_weights(name):
        return hashlib.sha256(contents).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(contents) + contents).hexdigest()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        reply = self.server.answer(self.command, self.path, self.headers)
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(reply.body[: reply.cut_after])
        if reply.hold:
            reply.hold.wait()
        self.close_connection = reply.cut_after is not None

    do_HEAD = do_GET

    def log_message(self, *args):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self, answer, tls):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answer = answer
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class FakeHub:
    """Like the real one, it redirects within itself for small files and to storage for weights.

    With `plain` set it acts as a simple cache of the Hub does: no redirects and no error codes.
    """

    def __init__(self, tls=None):
        self.plain = False
        self.requests = []
        self.closing = threading.Event()
        self._commits = {}
        self._refs = {}
        self._repos = {REPO}
        self._faults = []
        self._hub = Server(lambda *args: self._answer(Request("hub", *args)), tls)
        self._storage = Server(lambda *args: self._answer(Request("storage", *args)), tls)
        self.url = self._hub.url
        self.storage_url = self._storage.url

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.closing.set()
        for server in (self._hub, self._storage):
            server.shutdown()
            server.server_close()

    def publish(self, files, revision="main", repo=REPO):
        commit = hashlib.sha1(b"commit %d" % len(self._commits)).hexdigest()
        self._commits[commit] = files
        self._refs[repo, revision] = commit
        self._repos.add(repo)
        return commit

    def inject(self, change, times=float("inf"), **where):
        """Passes the replies to requests whose attributes equal `where` through `change`."""
        self._faults.append(Fault(change, times, where))

    def seen(self, **where):
        return [request for request in self.requests if self._matches(request, where)]

    @staticmethod
    def _matches(request, where):
        return all(getattr(request, key) == value for key, value in where.items())

    def _answer(self, request):
        self.requests.append(request)
        reply = self._route(request)
        for fault in self._faults:
            if fault.times > 0 and self._matches(request, fault.where):
                fault.times -= 1
                return fault.change(reply)
        return reply

    def _route(self, request):
        match urlsplit(request.path).path.split("/")[1:]:
            case ["contents", commit, name]:
                return self._contents(request, commit, name)
            case [org, repo, "resolve", revision, name] if f"{org}/{repo}" in self._repos:
                return self._resolve(request, f"{org}/{repo}", unquote(revision), name)
        return self._not_found("RepoNotFound")

    def _resolve(self, request, repo, revision, name):
        commit = self._refs.get((repo, revision), revision)
        if commit not in self._commits:
            return self._not_found("RevisionNotFound")
        contents = self._commits[commit].get(name)
        if contents is None:
            return self._not_found("EntryNotFound", commit)
        if self.plain:
            return self._contents(request, commit, name)
        location = f"/contents/{commit}/{name}"
        headers = {"X-Repo-Commit": commit, "X-Linked-Etag": f'"{etag_of(name, contents)}"'}
        if not is_weights(name):
            return Reply(307, headers | {"Location": location}, b"Redirecting")
        headers |= {"Location": self.storage_url + location, "X-Linked-Size": len(contents)}
        return Reply(302, headers, b"Redirecting")

    def _contents(self, request, commit, name):
        contents = self._commits[commit][name]
        headers = {"ETag": '"storage-has-its-own-tags"'}
        if request.host == "hub":
            headers = {"ETag": f'W/"{etag_of(name, contents)}"', "X-Repo-Commit": commit}
        if "Range" not in request.headers:
            return Reply(200, headers, contents)
        start = int(request.headers["Range"].removeprefix("bytes=").removesuffix("-"))
        headers["Content-Range"] = f"bytes {start}-{len(contents) - 1}/{len(contents)}"
        return Reply(206, headers, contents[start:])

    def _not_found(self, code, commit=None):
        return Reply(404, {} if self.plain else {"X-Error-Code": code, "X-Repo-Commit": commit})
