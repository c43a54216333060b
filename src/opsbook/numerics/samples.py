"""Inputs for the error plots: real activations, and synthetic ones."""

from importlib import resources

import numpy as np

from ..text.errors import Rejected
from ..text.spelling import Shape, parse_choice
from .formats import Array, numpy_dtype

LAYERS = (2, 11, 28)
DISTRIBUTIONS = ("normal", "uniform", "heavy_tailed", "smollm2")


def activations(layer: int = 11) -> Array:
    """bfloat16 [48, 3072]: for 48 tokens, an MLP layer's gate projection and then its up projection.

    ``layer`` is 2, 11 or 28 of HuggingFaceTB/SmolLM2-135M-Instruct (by Hugging Face, Apache-2.0).
    """
    if layer not in LAYERS:
        raise Rejected(f"the sample has layers {', '.join(map(str, LAYERS))}, not {layer!r}")
    with resources.files(__package__).joinpath("data/smollm2_mlp.npz").open("rb") as file, np.load(file) as sample:
        return np.hstack([sample[f"gate_{layer}"], sample[f"up_{layer}"]]).view(numpy_dtype("bfloat16"))


def sample(data: str, shape: Shape) -> Array:
    """Seeded float32 values. The real ones repeat to fill the shape, with the gate in each row's left half."""
    data, rng = parse_choice("data", data, DISTRIBUTIONS), np.random.default_rng(0)
    if data == "smollm2":
        real, width = activations().astype(np.float32), shape[-1]
        gate, up = (
            half[:, np.arange(size) % half.shape[1]]
            for half, size in zip(np.hsplit(real, 2), (width - width // 2, width // 2), strict=True)
        )
        return np.resize(np.hstack([gate, up]), shape)
    if data == "heavy_tailed":
        return rng.standard_t(3, shape).astype(np.float32)
    return rng.random(shape, np.float32) if data == "uniform" else rng.standard_normal(shape, np.float32)
