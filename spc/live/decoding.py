"""Proper pictures of a capture that is still going on, from the best decoder that keeps up."""

import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

from spc.core.recording import Recording
from spc.core.result import Result
from spc.errors import SpcError
from spc.reconstruction.pipeline import reconstruct

_SLOWEST_SECONDS, _LEAST_REST_SECONDS = 3.0, 0.5
_LARGEST = {"auto": 1 << 17, "tv": 1 << 19}
"""The best first, each with the most pixels, over all channels, that it could decode in that time."""


@dataclass(frozen=True)
class Decoded:
    result: Result
    measurements: int


class Decoding:
    """Call it with one capture's recording as that grows. Only the last call waits for the decoder.

    It gives the latest picture, or None if there is none from at least half of the measurements so far.
    """

    def __init__(self) -> None:
        self._methods = list(_LARGEST)
        self._thread = ThreadPoolExecutor(1)
        self._job: Future[None] | None = None
        self._latest: Decoded | None = None
        self._rested, self._overruns = 0.0, 0

    def __call__(self, recording: Recording, last: bool) -> Decoded | None:
        idle = (self._job is None or self._job.done()) and time.monotonic() >= self._rested
        values = recording.shape[0] * recording.shape[1] * recording.channels
        method = next((method for method in self._methods if values <= _LARGEST[method]), None)
        if method and (idle or last):
            self._job = self._thread.submit(self._decode, recording, method)
            wait([self._job], _SLOWEST_SECONDS if last else 0)
        latest, least = self._latest, recording.measurements / (1 if last else 2)
        return latest if latest and latest.measurements >= least else None

    def _decode(self, recording: Recording, method: str) -> None:
        start = time.monotonic()
        try:
            self._latest = Decoded(reconstruct(recording, method), recording.measurements)
        except SpcError:  # Too few readings, or wrong ones: the quick preview shows them as they are.
            self._latest = None
        seconds = time.monotonic() - start
        # The window and the capture get the processor for most of the time.
        self._rested = time.monotonic() + max(2 * seconds, _LEAST_REST_SECONDS)
        # One overrun may be the loading of the decoder.
        self._overruns = self._overruns + 1 if seconds > _SLOWEST_SECONDS else 0
        if self._overruns > 1:
            self._methods, self._overruns = [other for other in self._methods if other != method], 0
