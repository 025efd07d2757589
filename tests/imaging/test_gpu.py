import pytest
import torch

from endgrain.basics.errors import EndgrainError
from endgrain.vision import placement, runtime

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="it needs a machine where CUDA fails")


def test_a_gpu_that_is_there_and_fails_is_left_out_unless_it_was_asked_for(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(runtime, "_device", runtime._device.__wrapped__)
    monkeypatch.setattr(placement, "requested", "auto")
    assert runtime.device() == torch.device("cpu")
    assert "cannot be used" in caplog.text
    monkeypatch.setattr(placement, "requested", "cuda:1")
    with pytest.raises(EndgrainError, match=r"cuda:1 cannot be used.*driver 580"):
        runtime.device()
