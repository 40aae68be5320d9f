"""The pictures of finished runs, decoded one at a time and kept for a while."""

import asyncio
import hashlib
import json
import secrets
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

import spc
from spc.cli.lab import pictures
from spc.cli.lab.folder import OWN, PICTURES, Folder, sendable
from spc.cli.lab.recipes import Request
from spc.core.recording import Recording
from spc.core.result import Result
from spc.errors import InputError
from spc.files.exporting import cubes
from spc.files.exporting.output import drafted
from spc.files.exporting.results import save_result, written
from spc.files.report import viewing
from spc.reconstruction import METHODS
from spc.storage.folder import READINGS, load

T = TypeVar("T")

_KEPT = 4
_THUMBNAIL_SIDE = 192
_LARGEST_FOR_AUTO = 1 << 16
"""The thumbnail of a picture with more values comes from the linear decoder."""


@dataclass(frozen=True)
class Decoded:
    """`verdict` and `details` are HTML from the report's templates, which escape all text."""

    request: Request
    result: Result
    viewed: bytes
    verdict: str
    details: str
    key: str = field(default_factory=lambda: secrets.token_hex(8))


class Decoding:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._kept: OrderedDict[tuple[Any, ...], Decoded] = OrderedDict()
        self._work: SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = SimpleQueue()
        Thread(target=self._serve, daemon=True).start()  # An executor's would hold up Ctrl-C.

    async def soon(self, work: Callable[[], T]) -> T:
        """What `work` returns on the decoding thread."""
        future: Future[T] = Future()
        self._work.put((future, work))
        return await asyncio.wrap_future(future)

    async def decoded(self, request: Request) -> Decoded:
        return await self.soon(lambda: self._decoded(request))

    def viewed(self, key: str) -> bytes | None:
        return next((each.viewed for each in list(self._kept.values()) if each.key == key), None)

    async def thumbnail(self, run: str) -> str:
        """A data URL. The picture is kept on disk until the run has more readings."""
        with suppress(OSError):
            return pictures.data_url(self._folder.path(self._thumbnail_name(run)).read_bytes())
        return pictures.data_url(await self.soon(lambda: self._new_thumbnail(run)))

    async def save(self, decoded: Decoded, suffix: str) -> str:
        """The name of a new file in pictures/. The suffix .html gives the report."""

        def write() -> str:
            from spc.files.report import page

            run = decoded.request.runs[0]
            name, recording = self._folder.free(f"{PICTURES}/{run}", suffix, written), self._load(run)
            if suffix == ".html":
                with drafted(self._folder.path(name)) as draft:
                    draft.write_text(page.page(recording, decoded.result), "utf-8", "replace")
            else:
                save_result(decoded.result, self._folder.path(name), recording)
            return name

        return await self.soon(write)

    def _serve(self) -> None:
        while True:
            future, work = self._work.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except Exception as error:
                    future.set_exception(error)

    def _decoded(self, request: Request) -> Decoded:
        if request.method not in METHODS:  # Any other name would be taken for code to load.
            raise InputError(f"There is no method {request.method!r}.")
        key = request, *(self._stamp(run) for run in (*request.runs, request.blank) if run)
        if key not in self._kept:
            self._kept[key] = self._decode(request)
        self._kept.move_to_end(key)
        if len(self._kept) > _KEPT:
            self._kept.popitem(last=False)
        return self._kept[key]

    def _decode(self, request: Request) -> Decoded:
        from spc.files.report import page  # It brings Matplotlib, which the first screen need not wait for.

        run = request.runs[0]
        thumbnail, recordings = self._thumbnail_name(run), list(map(self._load, request.runs))
        blank = self._load(request.blank) if request.blank else None
        result = spc.reconstruct(
            recordings, request.method, diagnose=request.diagnose, psf=request.psf, reference=blank
        )
        if request == Request((run,)):
            self._keep_thumbnail(thumbnail, result)
        return Decoded(
            request,
            result,
            json.dumps(viewing.described(result)).encode(),
            page.render("verdict.html", result=result, calibration=recordings[0].calibration),
            sendable(page.render("details.html", result=result, recording=recordings[0])),
        )

    def _new_thumbnail(self, run: str) -> bytes:
        name, recording = self._thumbnail_name(run), self._load(run)
        values = recording.shape[0] * recording.shape[1] * recording.channels
        still = recording.take(-1) if recording.frames else recording
        return self._keep_thumbnail(
            name, spc.reconstruct(still, "auto" if values <= _LARGEST_FOR_AUTO else "linear")
        )

    def _keep_thumbnail(self, name: str, result: Result) -> bytes:
        content = pictures.png(cubes.to_look_at(result), _THUMBNAIL_SIDE)
        with drafted(self._folder.path(name)) as draft:
            draft.write_bytes(content)
        return content

    def _thumbnail_name(self, run: str) -> str:
        return f"{OWN}/{hashlib.sha256(ascii(self._stamp(run)).encode()).hexdigest()[:20]}.png"

    def _stamp(self, run: str) -> tuple[str, int, int]:
        readings = (self._folder.run(run) / READINGS).stat()
        return run, readings.st_size, readings.st_mtime_ns

    def _load(self, run: str) -> Recording:
        return load(self._folder.run(run))
