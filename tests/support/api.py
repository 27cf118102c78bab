"""The Python client with the API's messages and gRPC stubs, generated from proto/ on import."""

import hashlib
import importlib
import shutil
import sys
import tempfile
from importlib import metadata, resources
from pathlib import Path

from grpc_tools import protoc

from tests.support.paths import BUILD, ROOT


def _generate():
    """Returns the stubs' folder, named after its inputs so that a stale one is never used."""
    protos = sorted(ROOT.glob("proto/pith/*/*.proto"))
    source = ROOT / "client" / "python" / "pith"
    package = sorted(source.rglob("*.py"))
    digest = hashlib.sha256(metadata.version("grpcio-tools").encode())
    for path in protos + package:
        digest.update(path.name.encode() + path.read_bytes())
    folder = BUILD / "python" / digest.hexdigest()[:16]
    if folder.exists():
        return folder

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        stubs = Path(scratch) / "stubs"
        stubs.mkdir()
        arguments = [
            f"--proto_path={ROOT / 'proto'}",
            f"--proto_path={resources.files('grpc_tools') / '_proto'}",
            f"--python_out={stubs}",
            f"--grpc_python_out={stubs}",
        ]
        if protoc.main(["protoc", *arguments, *map(str, protos)]) != 0:
            raise ImportError("protoc could not compile proto/pith/v1; see its messages above")
        for path in package:
            copy = stubs / "pith" / path.relative_to(source)
            copy.parent.mkdir(exist_ok=True)
            shutil.copy(path, copy)
        try:
            stubs.rename(folder)
        except OSError:
            # Another test process may have finished first.
            if not folder.exists():
                raise
    return folder


sys.path.insert(0, str(_generate()))

pith = importlib.import_module("pith")
common_pb2 = importlib.import_module("pith.v1.common_pb2")
explain_pb2 = importlib.import_module("pith.v1.explain_pb2")
explain_pb2_grpc = importlib.import_module("pith.v1.explain_pb2_grpc")
model_pb2 = importlib.import_module("pith.v1.model_pb2")
model_pb2_grpc = importlib.import_module("pith.v1.model_pb2_grpc")
train_pb2 = importlib.import_module("pith.v1.train_pb2")
train_pb2_grpc = importlib.import_module("pith.v1.train_pb2_grpc")
training_pb2 = importlib.import_module("pith.v1.training_pb2")
