"""Telling a GPU's failure from any other error. Asking needs no PyTorch."""

import re

from endgrain.basics.errors import EndgrainError

GPU_WORDS = re.compile(r"\b(CUDA|cuDNN|CUDNN_STATUS|CUBLAS_STATUS|cuFFT|cusolver|unable to find an engine)")
"""PyTorch has types for the runtime's errors, but the driver's and the libraries' are plain RuntimeErrors."""


class GpuUnusable(EndgrainError):
    """The GPU that was asked for by name fails its trial."""


def is_gpu_fault(error: BaseException) -> bool:
    if isinstance(error, GpuUnusable) or (isinstance(error, RuntimeError) and GPU_WORDS.search(str(error))):
        return True
    return error.__cause__ is not None and is_gpu_fault(error.__cause__)
