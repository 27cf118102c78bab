"""Runs the real pith-server on loopback and talks to it with a real gRPC client."""

import contextlib
import resource
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

import grpc
import pytest
from google.rpc import error_details_pb2
from grpc_status import rpc_status
from prometheus_client.parser import text_string_to_metric_families

from tests.support.api import (
    explain_pb2,
    explain_pb2_grpc,
    model_pb2_grpc,
    train_pb2,
    train_pb2_grpc,
)
from tests.support.paths import BUILD

PORTS = ["--listen", "127.0.0.1:0", "--metrics_listen", "127.0.0.1:0"]
# Only bounds a test that would otherwise hang.
PATIENCE = 180


def server_command(models, *flags):
    command = [BUILD / "bin" / "pith-server", *flags]
    if "--listen" not in flags and "--metrics_listen" not in flags:
        command += PORTS
    if "--device" not in flags:
        command += ["--device", "cpu"]
    for name, source in models.items():
        command += ["--model", f"{name}={source}"]
    return [str(part) for part in command]


def failed_start(models, *flags, **options):
    """Runs a server that should not start, and returns the finished process."""
    command = server_command(models, *flags)
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)
    assert result.returncode in (1, 2), result
    assert result.stdout == ""
    return result


def run_pith(*arguments, code=0, **options):
    command = [BUILD / "bin" / "pith", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)
    assert result.returncode == code, result.stderr
    return result


def wait_until(condition):
    """Returns the first true value of `condition()`."""
    give_up = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < give_up, "the condition never held"
        time.sleep(0.01)
    return value


class Refusal:
    """A failed call, with its details as the standard library decodes them."""

    def __init__(self, error):
        self.code = error.code()
        self.message = error.details()
        info = error_details_pb2.ErrorInfo()
        if status := rpc_status.from_call(error):
            assert status.details[0].Unpack(info)
        self.reason = info.reason
        self.values = dict(info.metadata)


def refusal(call, *args, **kwargs):
    with pytest.raises(grpc.RpcError) as caught:
        call(*args, **kwargs)
    return Refusal(caught.value)


def as_input(text):
    return {"text": text} if isinstance(text, str) else text


class Server:
    def __init__(self, models, *flags, **popen_options):
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self.process = subprocess.Popen(
            server_command(models, *flags),
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            **popen_options,
        )
        ready = self.process.stdout.readline().split()
        assert ready, self.log()
        addresses = dict(part.split("=") for part in ready[1:])
        self.address, self.metrics_address = addresses["grpc"], addresses["metrics"]
        self.health_address = addresses.get("health")
        self.http_address = addresses.get("http")
        self.exit_codes = (0, -9)
        options = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
        self.channel = grpc.insecure_channel(self.address, options)
        self.stub = explain_pb2_grpc.ExplainServiceStub(self.channel)
        self.models = model_pb2_grpc.ModelServiceStub(self.channel)
        self.trainer = train_pb2_grpc.TrainServiceStub(self.channel)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.channel.close()
        self.process.terminate()
        try:
            code = self.process.wait(PATIENCE)
        finally:
            self.kill()
        log = self.log()
        self._log.close()
        self.process.stdout.close()
        assert code in self.exit_codes, log

    def kill(self):
        self.process.kill()
        self.process.wait()

    def pith(self, *arguments, code=0, **options):
        """Runs the command against this server."""
        return run_pith(*arguments, "--server", self.address, code=code, **options)

    def log(self):
        self._log.seek(0)
        return self._log.read()

    def memory(self, name="VmRSS"):
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(1024 * int(line.split()[1]) for line in lines if line.startswith(name))

    def peak_of(self, action):
        """How far `action()` raises the server's resident memory, in bytes."""
        try:
            Path(f"/proc/{self.process.pid}/clear_refs").write_text("5")
        except OSError:
            pytest.skip("this kernel does not reset a process's peak memory")
        before = self.memory()
        action()
        return self.memory("VmHWM") - before

    @contextlib.contextmanager
    def address_space(self, spare_bytes):
        usual = resource.prlimit(self.process.pid, resource.RLIMIT_AS)
        limit = self.memory("VmSize") + spare_bytes
        resource.prlimit(self.process.pid, resource.RLIMIT_AS, (limit, usual[1]))
        try:
            yield
        finally:
            resource.prlimit(self.process.pid, resource.RLIMIT_AS, usual)

    def why(self, text, **fields):
        request = explain_pb2.WhyRequest(input=as_input(text), **fields)
        return self.stub.Why(request, timeout=PATIENCE)

    def explain(self, text, **fields):
        request = explain_pb2.ExplainRequest(input=as_input(text), **fields)
        return self.stub.Explain(request, timeout=PATIENCE)

    def start_explain(self, text, timeout=PATIENCE, **fields):
        request = explain_pb2.ExplainRequest(input=as_input(text), **fields)
        return self.stub.Explain.future(request, timeout=timeout)

    def stream(self, text, **fields):
        request = explain_pb2.ExplainStreamRequest(request={"input": as_input(text), **fields})
        return self.stub.ExplainStream(request, timeout=PATIENCE)

    def score(self, text, explanations, **fields):
        request = explain_pb2.ScoreRequest(
            input=as_input(text), explanations=explanations, **fields
        )
        return self.stub.Score(request, timeout=PATIENCE)

    def predict(self, text, **fields):
        request = explain_pb2.PredictRequest(input=as_input(text), **fields)
        return self.stub.Predict(request, timeout=PATIENCE)

    def tokenize(self, text, **fields):
        request = explain_pb2.TokenizeRequest(input=as_input(text), **fields)
        return self.stub.Tokenize(request, timeout=PATIENCE)

    def submit(self, **fields):
        return self.trainer.Train(train_pb2.TrainRequest(**fields), timeout=PATIENCE).job

    def job(self, job):
        return self.trainer.GetJob(train_pb2.GetJobRequest(id=job.id), timeout=PATIENCE).job

    def watch(self, job):
        request = train_pb2.WatchJobRequest(id=job.id)
        return (update.job for update in self.trainer.WatchJob(request, timeout=PATIENCE))

    def finish(self, job, state=train_pb2.JOB_STATE_SUCCEEDED):
        """Waits for the job, which must end in `state`, and returns it."""
        *_, last = self.watch(job)
        assert last.state == state, last.error
        return last

    def train(self, **fields):
        return self.finish(self.submit(**fields))

    def scrape(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self.metrics_address}/metrics", timeout=PATIENCE) as page:
            return list(text_string_to_metric_families(page.read().decode()))

    def metric(self, name, **labels):
        """The sum of the samples with that name and those labels."""
        return sum(
            sample.value
            for family in self.scrape()
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )
