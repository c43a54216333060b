"""A panel of a reader's function starts from the function's own defaults."""

import enum

import numpy as np
import pytest

from opsbook import Buffer, Plan, explore

pytest.importorskip("ipywidgets")


class Buffering(enum.Enum):
    DOUBLE = 2


def test_a_default_that_cannot_be_typed_reaches_the_function_as_it_is():
    def add(n=64, dtype=np.float16, buffering=Buffering.DOUBLE, names=("in", "out"), shares=(0.5, 1.5)):
        size = n * np.dtype(dtype).itemsize
        queues = [
            Buffer(name, int(size * share), copies=buffering.value) for name, share in zip(names, shares, strict=True)
        ]
        return Plan.of(queues, view=[n], tile=[n])

    panel = explore.panel(add)
    assert panel.controls["dtype"].value == "float16"
    assert "512 of 253,952" in panel.result.value
    panel.controls["dtype"].value = "float32"
    assert "1,024 of 253,952" in panel.result.value
