"""Compiles the repository's .proto files into the wheel."""

import re
import tempfile
from importlib import resources
from pathlib import Path
from typing import Any

from grpc_tools import protoc
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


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
        # Generated code refuses a runtime that is older than its compiler.
        code = (output / "pith" / "v1" / "common_pb2.py").read_text()
        [compiler] = re.findall(r"Protobuf Python Version: (\S+)", code)
        build_data["dependencies"].append(f"protobuf>={compiler}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
