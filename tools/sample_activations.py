"""Record the book's sample of real activations: gate and up projections of SmolLM2-135M-Instruct.

Needs `pip install torch transformers`, and downloads the model (Apache-2.0, by Hugging Face).
Usage: python tools/sample_activations.py src/opsbook/numerics/data/smollm2_mlp.npz
"""

import sys
from functools import partial

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LAYERS = (2, 11, 28)
TOKENS = 48
TEXT = (
    "The harbour froze early that year. By December the ferry had stopped, and the island's 214 residents "
    "counted their flour, diesel and candles. Nobody was worried: the ice road usually opened within three "
    "weeks, and the school stayed open whatever the weather did."
)


def main(path: str) -> None:
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.bfloat16).eval()
    tokens = AutoTokenizer.from_pretrained(MODEL)(TEXT, return_tensors="pt").input_ids[:, :TOKENS]
    recorded = {}

    def record(name: str, module: object, inputs: object, output: torch.Tensor) -> None:
        recorded[name] = output[0].view(torch.int16).numpy().view(np.uint16)

    for layer in LAYERS:
        mlp = model.model.layers[layer].mlp
        mlp.gate_proj.register_forward_hook(partial(record, f"gate_{layer}"))
        mlp.up_proj.register_forward_hook(partial(record, f"up_{layer}"))
    with torch.no_grad():
        model(tokens)
    np.savez_compressed(path, **recorded)


if __name__ == "__main__":
    main(sys.argv[1])
