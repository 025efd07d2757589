"""A GPU that fails. The messages are PyTorch's own."""

import pytest
import torch

from endgrain.backlog.sweep import sweep
from endgrain.vision.gpu_faults import GpuUnusable, is_gpu_fault
from endgrain.workers.gpu_guard import FAULTS
from fake_worker import fake_worker
from harness import eventually, plain_picture

GPU_FAULTS = [
    torch.AcceleratorError("CUDA error: device-side assert triggered"),
    torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB."),
    RuntimeError("CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasSgemm(handle)`"),
    RuntimeError("cuDNN error: CUDNN_STATUS_EXECUTION_FAILED"),
    RuntimeError("CUDA driver error: unknown error"),
    RuntimeError("GET was unable to find an engine to execute this computation"),
    GpuUnusable("The GPU cuda cannot be used."),
]


def test_a_gpu_fault_uses_no_try_but_another_error_of_torch_does(bench):
    photo_id = bench.send(plain_picture())
    for fault in GPU_FAULTS:

        def work(*_, fault=fault):
            raise fault

        with pytest.raises(type(fault)):
            bench.attempt(photo_id, work)
        assert [(job.attempts, job.error) for job in bench.jobs()] == [(0, str(fault))]
    with pytest.raises(RuntimeError) as raised:
        bench.attempt(photo_id, lambda *_: torch.ones(2) @ torch.ones(3))
    assert (bench.jobs()[0].attempts, is_gpu_fault(raised.value)) == (1, False)


def test_each_fault_ends_its_process_until_one_reads_the_photo_on_the_cpu(bench, tmp_path):
    bench.send(plain_picture())

    def is_finished():
        sweep(bench.backend)
        return not bench.jobs()

    with fake_worker(bench, "failing_gpu", tmp_path, device="cuda", max_attempts=1):
        eventually(is_finished, 120, 0.2)
    pids, devices = zip(*map(str.split, (tmp_path / "tries").read_text().splitlines()), strict=True)
    assert (len(set(pids)), devices) == (FAULTS + 1, (*["cuda"] * FAULTS, "cpu"))
    assert bench.results()[0]["status"] == "done"
