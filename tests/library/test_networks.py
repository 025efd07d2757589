"""The ways of running the default pipeline's networks agree with the layers that were trained."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load
from torch._subclasses.fake_tensor import FakeTensorMode

from endgrain.basics.domain import Stage
from endgrain.basics.errors import EndgrainError
from endgrain.running.settings import Settings, load_settings
from endgrain.simulate.chain import log_photos
from endgrain.vision import placement, runtime, weights
from endgrain.vision.inference import Compiled, Network
from endgrain.vision.networks import batched
from endgrain.vision.networks.batched import Batched
from endgrain.vision.networks.catalogue import BY_NAME


def weights_of(name):
    own, shared = (
        weights.FOLDER / f"{name}.safetensors",
        weights.CODERS if "coder" in name else weights.DESCRIBERS,
    )
    return (own if own.exists() else weights.FOLDER / shared).read_bytes()


@pytest.fixture(scope="module")
def inputs():
    """What each network is given for two simulated photos."""
    from endgrain.evaluation.enrolment import sample_of
    from endgrain.matching.gallery import Gallery

    seen, call = {name: [] for name in BY_NAME}, Network.__call__
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Network, "__call__", lambda self, own: seen[self._name].extend(own) or call(self, own))
        for stage, photo in log_photos(3, 0, [Stage.FOREST, Stage.SAWMILL]):
            Gallery().add(1, sample_of(photo, "", "", stage).template)
    return seen


@pytest.mark.parametrize("name", BY_NAME)
def test_the_shipped_graph_and_a_batch_in_half_precision_give_what_the_layers_give(name, inputs, monkeypatch):
    """If the first fails after a change of layers, run `python -m endgrain.vision.networks.catalogue`."""
    monkeypatch.setattr(batched, "forces_float32", lambda: False)
    layers, given = BY_NAME[name].make().eval(), [*inputs[name], inputs[name][0]]
    layers.load_state_dict(load(weights_of(name)))
    with torch.no_grad():
        wanted = [layers(torch.from_numpy(each)).numpy() for each in given]
    runs = {
        0.08: Compiled(name, weights_of(name)),
        0.02: Batched(name, weights_of(name), torch.device("cpu")),
    }
    for tolerance, run in runs.items():
        for ours, theirs in zip(run(given), wanted, strict=True):
            assert (ours.shape, ours.dtype) == (theirs.shape, np.float32)
            assert np.linalg.norm(ours - theirs) < tolerance * np.linalg.norm(theirs)


@pytest.mark.parametrize("name", BY_NAME)
def test_float32_can_be_forced_on_every_way_of_running(name, inputs, monkeypatch):
    monkeypatch.setenv("ENDGRAIN_PRECISION", "float32")
    layers, given = BY_NAME[name].make().eval(), inputs[name][:1]
    layers.load_state_dict(load(weights_of(name)))
    with torch.no_grad(), runtime.mixed_precision():
        wanted = layers(torch.from_numpy(given[0])).numpy()
    for run in (Compiled(name, weights_of(name)), Batched(name, weights_of(name), torch.device("cpu"))):
        assert np.linalg.norm(run(given)[0] - wanted) < 1e-4 * np.linalg.norm(wanted)


def test_the_precision_reaches_a_child_process_and_a_wrong_one_is_refused(monkeypatch):
    code = "import sys; from endgrain.vision import placement; sys.exit(not placement.forces_float32())"
    given = Settings(precision="float32").as_environment()
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | given)
    monkeypatch.setenv("ENDGRAIN_PRECISION", "float16")
    for read in (load_settings, placement.cpu_uses_bfloat16):
        with pytest.raises(EndgrainError, match="ENDGRAIN_PRECISION"):
            read()


@pytest.mark.parametrize("name", BY_NAME)
def test_a_batch_stays_on_the_gpu(name):
    """Fake tensors hold no numbers, but refuse to mix devices or precisions as real ones do."""
    example = torch.cat([BY_NAME[name].example] * 3)
    network = Batched(name, weights_of(name), torch.device("cpu"))
    with FakeTensorMode(allow_non_fake_inputs=True):
        gpu = network._device = torch.device("cuda:0")
        for module in network._network.modules():
            for held in (module._parameters, module._buffers):
                held |= {key: each.to(gpu) for key, each in held.items() if each is not None}
        output = network.start(example)
    assert (output.device, output.dtype, len(output)) == (gpu, torch.float32, len(example))


def test_a_cpu_needs_no_torch_and_reports_to_nobody(tmp_path):
    (photo := tmp_path / "end.jpg").write_bytes(next(log_photos(3, 0, [Stage.FOREST]))[1])
    code = f"""
import sys
from endgrain.cli.app import app
app(["compare", "{photo}", "{photo}"], standalone_mode=False)
assert "openvino" in sys.modules and not {{"torch", "openvino_telemetry"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | {"ENDGRAIN_DEVICE": "cpu"})
