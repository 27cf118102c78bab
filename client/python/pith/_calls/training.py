"""Starting jobs, and the data sets that they learn from."""

import itertools
import uuid
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, suppress
from typing import Any, Unpack

from pith._calls.attempts import REQUEST_ID
from pith._calls.jobs import Jobs
from pith._calls.options import CallOptions, TrainOptions
from pith._calls.requests import build, check_call_options
from pith._data.examples import Data, Examples, read_examples, read_together
from pith._data.labels import label_of
from pith._errors import PithError, warn
from pith.v1 import train_pb2

# A request may have 16 MiB. Larger sets are uploaded, in pieces.
_INLINE_BYTES = 6 << 20
_PIECE_BYTES = 1 << 20
_UPLOADS = 10


class Training(Jobs):
    async def train(
        self,
        data: Data | train_pb2.Dataset,
        *,
        base_model: str,
        output_model: str,
        validation: Data | train_pb2.Dataset | None = None,
        wait: bool = True,
        progress: bool | None = None,
        **options: Unpack[TrainOptions],
    ) -> train_pb2.Job:
        """Fine-tunes `base_model` on a list, a DataFrame, a file or an uploaded data set.

        With `wait`, goes on as `wait_for_job` does. A timeout is for starting the job alone.
        """
        fields: dict[str, Any] = {"base_model": base_model, "output_model": output_model, **options}
        if (labels := options.get("labels")) is not None and not isinstance(labels, str):
            fields["labels"] = [label_of(label, "`labels`") for label in labels]
        if weights := options.get("class_weights"):
            fields["class_weights"] = {
                label_of(k, "`class_weights`"): w for k, w in weights.items()
            }
        request = build(train_pb2.TrainRequest, fields, ("validation", "wait", "progress"))
        request.request_id = request.request_id or uuid.uuid4().hex
        of_call = CallOptions(timeout=options.get("timeout", self._timeout))
        if REQUEST_ID.fullmatch(request.request_id):
            of_call["request_id"] = request.request_id

        to_read: dict[str, Data] = {}
        for name, given in (("train", data), ("validation", validation)):
            if isinstance(given, train_pb2.Dataset):
                setattr(request, f"{name}_dataset", given.id)
            elif given is not None:
                to_read[name] = given
        sets = await self._transport.offload(lambda: read_together(to_read, request.labels))

        job = await self._submit(request, sets, of_call)
        if wait:
            return await self.wait_for_job(job, progress=progress)
        for warning in job.warnings:
            warn(warning.message, warning.reason)
        return job

    async def upload_dataset(
        self, data: Data, *, display_name: str = "", **options: Unpack[CallOptions]
    ) -> train_pb2.Dataset:
        """Stores examples on the server, for any number of jobs."""
        check_call_options(options)
        examples = await self._transport.offload(lambda: read_examples(data))
        return await self._upload(examples, display_name, options)

    async def list_datasets(self, **options: Unpack[CallOptions]) -> list[train_pb2.Dataset]:
        """Newest first."""
        request = train_pb2.ListDatasetsRequest()
        return await self._list(request, train_pb2.ListDatasetsResponse, "datasets", options)

    async def delete_dataset(
        self, dataset: train_pb2.Dataset | str, **options: Unpack[CallOptions]
    ) -> None:
        """Takes a Dataset or its id."""
        name = dataset if isinstance(dataset, str) else dataset.id
        request = train_pb2.DeleteDatasetRequest(id=name)
        await self.call(request, train_pb2.DeleteDatasetResponse, **options)

    async def _submit(
        self, request: train_pb2.TrainRequest, sets: dict[str, Examples], options: CallOptions
    ) -> train_pb2.Job:
        large = {}
        for name, examples in sets.items():
            if sum(example.ByteSize() + 4 for example in examples) > _INLINE_BYTES:
                large[name] = examples
            else:
                getattr(request, f"{name}_examples").extend(examples)
        known = {dataset.id for dataset in await self.list_datasets(**options)} if large else set()
        async with AsyncExitStack() as uploads:
            for attempt in itertools.count(1):
                for name, examples in large.items():
                    dataset = await self._upload(examples, "", options)
                    setattr(request, f"{name}_dataset", dataset.id)
                    if dataset.id not in known:  # The job will have its own copy.
                        uploads.push_async_callback(self._discard, dataset)
                try:
                    reply = await self._send(request, train_pb2.TrainResponse, options)
                    break
                except PithError as error:
                    # Jobs on the same examples share an upload, and another may have deleted it.
                    if not (large and error.reason == "DATASET_NOT_FOUND" and attempt < _UPLOADS):
                        _locate(error, sets.get(error.values.get("set", "")))
                        raise
        return reply.job

    async def _upload(
        self, examples: Examples, display_name: str, options: CallOptions
    ) -> train_pb2.Dataset:
        try:
            reply = await self._persist(
                self._attempts(train_pb2.UploadDatasetRequest, options),
                lambda rpc: self._transport.start_upload(rpc, _pieces(examples, display_name)),
            )
        except PithError as error:
            _locate(error, examples)
            raise
        return train_pb2.UploadDatasetResponse.FromString(reply).dataset

    async def _discard(self, dataset: train_pb2.Dataset) -> None:
        with suppress(PithError):  # It must not hide the job. list_datasets() still shows it.
            await self.delete_dataset(dataset, timeout=10)


def _pieces(examples: Sequence[train_pb2.Example], display_name: str) -> Iterator[bytes]:
    piece, size = train_pb2.UploadDatasetRequest(display_name=display_name), 0
    for example in examples:
        if size > _PIECE_BYTES:
            yield piece.SerializeToString()
            piece, size = train_pb2.UploadDatasetRequest(), 0
        piece.examples.append(example)
        size += example.ByteSize()
    piece.last = True
    yield piece.SerializeToString()


def _locate(error: PithError, examples: Examples | None) -> None:
    """The server counts examples, but their owner knows them by line or row."""
    if examples is not None and "index" in error.values:
        error.add_note(f"That is {examples.place(int(error.values['index']))}.")
