"""The methods of ModelService."""

import os
import re
import tempfile
from collections.abc import Iterable
from contextlib import aclosing
from pathlib import Path
from typing import Unpack

import grpc

from pith._calls.caller import Caller
from pith._calls.options import CallOptions, LoadOptions
from pith._calls.requests import build, check_call_options
from pith._errors import PithError, error_of
from pith._progress import progress_bar
from pith.v1 import model_pb2

_PLAIN_NAME = re.compile(r"(?!\.)[^/\\:\x00-\x1f\x7f]+")


class Models(Caller):
    """A `name` may be "NAME@VERSION", for one stored version of a trained model."""

    async def list_models(
        self, *, include_unloaded: bool = False, **options: Unpack[CallOptions]
    ) -> list[model_pb2.Model]:
        request = model_pb2.ListModelsRequest(include_unloaded=include_unloaded)
        return await self._list(request, model_pb2.ListModelsResponse, "models", options)

    async def get_model(self, name: str = "", **options: Unpack[CallOptions]) -> model_pb2.Model:
        request = model_pb2.GetModelRequest(name=name)
        return (await self.call(request, model_pb2.GetModelResponse, **options)).model

    async def load_model(self, name: str, **options: Unpack[LoadOptions]) -> model_pb2.Model:
        """Serves a `source` or a stored `version` as `name`. "NAME@VERSION" loads a preview."""
        request = build(model_pb2.LoadModelRequest, {"name": name, **options})
        return (await self._send(request, model_pb2.LoadModelResponse, options)).model

    async def unload_model(self, name: str, **options: Unpack[CallOptions]) -> None:
        request = model_pb2.UnloadModelRequest(name=name)
        await self.call(request, model_pb2.UnloadModelResponse, **options)

    async def delete_model(
        self, name: str, *, all_versions: bool = False, **options: Unpack[CallOptions]
    ) -> None:
        request = model_pb2.DeleteModelRequest(name=name, all_versions=all_versions)
        await self.call(request, model_pb2.DeleteModelResponse, **options)

    async def download_model(
        self,
        name: str,
        folder: str | os.PathLike[str],
        *,
        progress: bool | None = None,
        **options: Unpack[CallOptions],
    ) -> Path:
        """Saves a trained model as a new Hugging Face folder, whole or not at all."""
        check_call_options(options)
        target = Path(folder)
        if os.path.lexists(target):
            raise FileExistsError(f"{target} exists already. Remove it, or name a new folder.")
        target.parent.mkdir(parents=True, exist_ok=True)
        request = model_pb2.DownloadModelRequest(name=name)
        with (
            tempfile.TemporaryDirectory(prefix=".pith-download-", dir=target.parent) as scratch,
            progress_bar(progress, unit="B", unit_scale=True) as bar,
        ):
            partial = Path(scratch, "model")  # Unlike `scratch`, it has the usual permissions.
            partial.mkdir()
            sizes, total = {}, -1
            pieces = self._stream(request, model_pb2.DownloadModelResponse, options)
            async with aclosing(pieces):
                async for piece in pieces:
                    if not _PLAIN_NAME.fullmatch(piece.file):
                        raise _damaged("a file's name is not a plain one")
                    sizes[partial / piece.file] = piece.file_bytes
                    bar.total = total = piece.total_bytes
                    with (partial / piece.file).open("ab") as file:
                        bar.update(file.write(piece.data))
            if sum(sizes.values()) != total or any(p.stat().st_size != n for p, n in sizes.items()):
                raise _damaged("its size is not the one that the server announced")
            await self._transport.offload(lambda: _sync(sizes))
            return partial.rename(target)


def _damaged(cause: str) -> PithError:
    message = f"The download is damaged: {cause}. Nothing was saved. Download it again."
    return error_of(grpc.StatusCode.DATA_LOSS, "DOWNLOAD_DAMAGED", message)


def _sync(paths: Iterable[Path]) -> None:
    for path in paths:
        with path.open("ab") as file:
            os.fsync(file.fileno())
