"""Replacing a worker's process after a GPU fault. CUDA stays broken in it for as long as it lives."""

import os
import time
from multiprocessing.sharedctypes import RawArray

import structlog
from celery.signals import task_failure, task_postrun

from endgrain.running.settings import Settings
from endgrain.vision import placement
from endgrain.vision.gpu_faults import is_gpu_fault

journal = structlog.get_logger(__name__)

FAULTS, FAULT_SECONDS = 3, 600
"""After so many faults within so long, new processes use the CPU until that time is over.

A fault counts against no photo. So this is what ends the circle, whether a photo or the device causes it.
"""


class GpuGuard:
    """Made before the worker forks, so that its processes share the times of the latest faults."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._counts_until = RawArray("d", FAULTS)

    def start_process(self) -> None:
        device = self._settings.device
        if self._has_failed_often():
            journal.error("the GPU keeps failing, so this process uses the CPU for a while")
            device = "cpu"
            task_postrun.connect(self._return_to_gpu, weak=False)
        placement.configure(device, self._settings.threads)
        task_failure.connect(self._end_after_fault, weak=False)

    def _has_failed_often(self) -> bool:
        return bool(min(self._counts_until) > time.monotonic())

    def _end_after_fault(self, exception: BaseException, **_: object) -> None:
        if is_gpu_fault(exception):
            journal.error("GPU fault, so this process ends", error=str(exception))
            oldest = min(range(FAULTS), key=self._counts_until.__getitem__)
            self._counts_until[oldest] = time.monotonic() + FAULT_SECONDS
            os._exit(1)  # a clean exit would call into CUDA, and may hang

    def _return_to_gpu(self, **_: object) -> None:
        if not self._has_failed_often():
            journal.info("this process ends, so that the next can try the GPU again")
            os._exit(0)
