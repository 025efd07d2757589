"""Running the default pipeline's networks: through OpenVINO on a CPU, and in PyTorch's batches on a GPU."""

import sys
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from safetensors.numpy import load

from endgrain.basics.arrays import Array
from endgrain.vision import placement, weights
from endgrain.vision.process import face_threads, for_each_face

sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]  # its import reports to Intel
import openvino  # noqa: E402

Run = Callable[[Sequence[Array]], list[Array]]


class Network:
    """One of `networks.catalogue`. It loads on first use."""

    def __init__(self, name: str, read_weights: Callable[[], bytes]) -> None:
        self._name, self._read_weights = name, read_weights
        self._loading = threading.Lock()

    @classmethod
    def shipped(cls, name: str, file: str) -> "Network":
        return cls(name, (weights.FOLDER / file).read_bytes)

    def __call__(self, inputs: Sequence[Array]) -> list[Array]:
        """A float32 output for each input. The first axis of both is a batch."""
        if not inputs:
            return []
        with self._loading:
            run = self._run
        return run(inputs)

    @cached_property
    def _run(self) -> Run:
        if placement.wants_gpu(placement.requested):
            from endgrain.vision import runtime
            from endgrain.vision.networks.batched import Batched

            if runtime.device().type != "cpu":
                return Batched(self._name, self._read_weights(), runtime.device())
        return Compiled(self._name, self._read_weights())


class Compiled:
    """Inputs run one by one, which keeps each in the cache."""

    def __init__(self, name: str, weights_file: bytes) -> None:
        core, values = openvino.Core(), load(weights_file)
        graph = core.read_model(weights.graph_of(name))
        for parameter in graph.get_parameters()[1:]:
            value = values[parameter.get_friendly_name()].astype(np.float32)
            parameter.output(0).replace(openvino.op.Constant(value).output(0))
            graph.remove_parameter(parameter)
        # A stream of one thread for each caller, so that no result depends on the number of cores.
        streams = {"NUM_STREAMS": face_threads(), "INFERENCE_NUM_THREADS": face_threads()}
        numbers = {"INFERENCE_PRECISION_HINT": "bf16" if placement.cpu_uses_bfloat16() else "f32"}
        self._model = core.compile_model(graph, "CPU", streams | numbers | {"ENABLE_CPU_PINNING": False})
        self._idle: list[Any] = []

    def __call__(self, inputs: Sequence[Array]) -> list[Array]:
        return for_each_face(self._infer, inputs)

    def _infer(self, batch: Array) -> Array:
        try:
            request = self._idle.pop()
        except IndexError:
            request = self._model.create_infer_request()
        output: Array = request.infer(np.ascontiguousarray(batch), share_inputs=True)[0]
        self._idle.append(request)
        return output
