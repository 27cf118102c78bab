"""Following and managing training jobs."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any, Unpack

import grpc

from pith._calls.attempts import LONGEST_PAUSE
from pith._calls.caller import Caller
from pith._calls.options import CallOptions
from pith._calls.requests import check_call_options, seconds_of
from pith._errors import PithError, error_of, warn
from pith._progress import progress_bar
from pith.v1 import train_pb2

# How long a server may be away, as for a restart, before its watchers give up.
_RECONNECT_SECONDS = 600
_ENDED = (train_pb2.JOB_STATE_SUCCEEDED, train_pb2.JOB_STATE_FAILED, train_pb2.JOB_STATE_CANCELLED)
_CODES = {code.value[0]: code for code in grpc.StatusCode}


def _id_of(job: train_pb2.Job | str) -> str:
    return job if isinstance(job, str) else job.id


class Jobs(Caller):
    """A `job` is a Job or its id."""

    async def list_jobs(self, **options: Unpack[CallOptions]) -> list[train_pb2.Job]:
        """Newest first."""
        request = train_pb2.ListJobsRequest()
        return await self._list(request, train_pb2.ListJobsResponse, "jobs", options)

    async def get_job(
        self, job: train_pb2.Job | str, **options: Unpack[CallOptions]
    ) -> train_pb2.Job:
        request = train_pb2.GetJobRequest(id=_id_of(job))
        return (await self.call(request, train_pb2.GetJobResponse, **options)).job

    async def cancel_job(
        self, job: train_pb2.Job | str, **options: Unpack[CallOptions]
    ) -> train_pb2.Job:
        request = train_pb2.CancelJobRequest(id=_id_of(job))
        return (await self.call(request, train_pb2.CancelJobResponse, **options)).job

    async def delete_job(self, job: train_pb2.Job | str, **options: Unpack[CallOptions]) -> None:
        request = train_pb2.DeleteJobRequest(id=_id_of(job))
        await self.call(request, train_pb2.DeleteJobResponse, **options)

    async def watch_job(
        self, job: train_pb2.Job | str, **options: Unpack[CallOptions]
    ) -> AsyncGenerator[train_pb2.Job, None]:
        """The job as it changes, until it ends, also across a restart of the server.

        The client's timeout does not apply, but one that is given here does.
        """
        check_call_options(options)
        request = train_pb2.WatchJobRequest(id=_id_of(job))
        timeout = options.get("timeout")
        deadline = None if timeout is None else time.monotonic() + seconds_of(timeout)
        # Whoever holds a Job has reached this server before, so its address is right.
        has_answered, lost_at = not isinstance(job, str), None
        while True:
            options["timeout"] = None if deadline is None else deadline - time.monotonic()
            updates = self._stream(request, train_pb2.WatchJobResponse, options)
            try:
                async with aclosing(updates):
                    async for update in updates:
                        has_answered, lost_at = True, None
                        yield update.job
                        if update.job.state in _ENDED:
                            return
                raise PithError(
                    grpc.StatusCode.UNAVAILABLE, "The server stopped reporting the job."
                )
            except PithError as error:
                lost_at = lost_at or time.monotonic()
                is_away = error.code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
                if not (
                    has_answered and is_away and time.monotonic() - lost_at < _RECONNECT_SECONDS
                ):
                    raise
            await self._transport.sleep(LONGEST_PAUSE / 4)

    async def wait_for_job(
        self,
        job: train_pb2.Job | str,
        *,
        progress: bool | None = None,
        **options: Unpack[CallOptions],
    ) -> train_pb2.Job:
        """Returns the job once it has succeeded. Raises PithError if it fails or is cancelled.

        Its warnings are issued as they come. If the waiting is interrupted, the job goes on.
        """
        warned = set()
        try:
            with progress_bar(progress, unit="step") as bar:
                async with aclosing(self.watch_job(job, **options)) as updates:
                    async for update in updates:
                        for warning in update.warnings:
                            if warning.message not in warned:
                                warned.add(warning.message)
                                warn(warning.message, warning.reason)
                        _show(update, bar)
        except BaseException as error:
            error.add_note(f"The job may still be running. See get_job({_id_of(job)!r}).")
            raise
        if update.state == train_pb2.JOB_STATE_FAILED:
            code = _CODES.get(update.error.code, grpc.StatusCode.UNKNOWN)
            raise error_of(code, update.error.reason, update.error.message, job_id=update.id)
        if update.state == train_pb2.JOB_STATE_CANCELLED:
            message = f"Job {update.id} was cancelled."
            raise error_of(grpc.StatusCode.CANCELLED, "JOB_CANCELLED", message, job_id=update.id)
        return update


def _show(job: train_pb2.Job, bar: Any) -> None:
    progress = job.progress
    stage = train_pb2.JobState.Name(job.state).removeprefix("JOB_STATE_").lower()
    if job.state == train_pb2.JOB_STATE_RUNNING:
        stage = f"epoch {max(progress.epoch, 1)}/{job.settings.epochs}"
        if progress.HasField("base_download"):
            done, total = progress.base_download.done_bytes, progress.base_download.total_bytes
            stage = f"downloading the base, {done / max(total, 1):.0%}"
    figures = [f"loss {progress.loss:.3f}"] if progress.step else []
    if job.epochs and job.epochs[-1].HasField("regression"):
        figures.append(f"Pearson {job.epochs[-1].regression.pearson:.3f}")
    elif job.epochs:
        figures.append(f"accuracy {job.epochs[-1].accuracy:.1%}")
    bar.total = progress.total_steps
    bar.set_description(stage, refresh=False)
    bar.set_postfix_str(", ".join(figures), refresh=False)
    if not bar.update(progress.step - bar.n):
        bar.refresh()
