"""Compiles the repository's .proto files into the wheel."""

import re
import tempfile
from importlib import resources
from pathlib import Path
from typing import Any

from grpc_tools import protoc
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Generated code refuses a protobuf that is older than its compiler. For plain proto3, as Pith's
# schemas are, the rest of that code runs on every version that pyproject.toml allows.
_VERSION_CHECK = re.compile(
    r"^from google.protobuf import runtime_version.*\n|^_runtime_version\.\w+\([^)]*\)\n", re.M
)


class CompileProtos(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        output = Path(self._scratch.name)
        protos = Path(self.root).parents[1] / "proto"
        arguments = [
            f"--proto_path={protos}",
            f"--proto_path={resources.files('grpc_tools') / '_proto'}",
            f"--python_out={output}",
            f"--pyi_out={output}",
        ]
        if protoc.main(["protoc", *arguments, *map(str, protos.glob("pith/*/*.proto"))]) != 0:
            raise RuntimeError(f"protoc failed on {protos}. Build inside a checkout of Pith.")
        build_data["force_include"] = {str(p): f"pith/{p.name}" for p in output.glob("pith/*")}
        for module in output.glob("pith/*/*_pb2.py"):
            module.write_text(_VERSION_CHECK.sub("", module.read_text()))

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
