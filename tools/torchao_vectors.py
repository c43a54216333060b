"""Write tests/vectors/mx_quant/torchao.npz: what torchao's CEIL and EVEN modes make of inputs chosen here.

Needs torch and torchao, which the project does not otherwise use.
"""

from pathlib import Path

import numpy as np
import torch
from torchao.prototype.mx_formats.config import ScaleCalculationMode
from torchao.prototype.mx_formats.mx_tensor import to_mx

FORMATS = {
    "float4_e2m1": torch.float4_e2m1fn_x2,
    "float8_e4m3fn": torch.float8_e4m3fn,
    "float8_e5m2": torch.float8_e5m2,
}


def blocks() -> np.ndarray:
    """Maxima on and beside each mode's thresholds, at ordinary, tiny and huge exponents, then the special values."""
    rng = np.random.default_rng(0)
    fractions = np.float32([1, 1.5, 1.75, 1.875, 1.9375])
    beside = np.concatenate([np.nextafter(fractions, np.float32(0)), fractions, np.nextafter(fractions, np.float32(2))])
    maxima = np.concatenate([np.ldexp(beside, exponent) for exponent in (-125, -118, 0, 127)])
    x = rng.uniform(-0.99, 0.99, (len(maxima) + 4, 32)).astype(np.float32)
    x[:-4, 0] = 1
    x[:-4] *= maxima[:, None]
    x[-4], x[-3:, 0] = 0, (np.inf, -np.inf, np.nan)
    return x.reshape(-1, 64)


def main() -> None:
    arrays = {}
    for dtype, word in (("float32", torch.int32), ("bfloat16", torch.int16)):
        x = torch.from_numpy(blocks()).to(getattr(torch, dtype))
        arrays[dtype] = x.view(word).numpy()
        for dst, element in FORMATS.items():
            for mode in ("CEIL", "EVEN"):
                scale, y = to_mx(x, element, 32, ScaleCalculationMode[mode])
                arrays[f"{dtype}_{dst}_{mode}_y"] = y.view(torch.uint8).numpy()
                arrays[f"{dtype}_{dst}_{mode}_scale"] = scale.view(torch.uint8).numpy()
    np.savez_compressed(Path(__file__).parent.parent / "tests" / "vectors" / "mx_quant" / "torchao.npz", **arrays)


if __name__ == "__main__":
    main()
