"""What a caller passes as a tensor, as an array."""

import sys
from typing import Any

import numpy as np

from ..hardware.dtypes import is_float4, parse_dtype
from ..text.errors import Rejected
from .formats import Array, numpy_dtype, unpack_nibbles


def is_torch(values: Any) -> bool:
    # Whoever holds a tensor has imported torch already.
    return isinstance(values, getattr(sys.modules.get("torch"), "Tensor", ()))


def _from_torch(tensor: Any) -> Array:
    torch, name = sys.modules["torch"], parse_dtype(tensor.dtype)
    if tensor.is_meta:
        raise Rejected("a tensor on torch's meta device holds no values")
    tensor = tensor.detach().resolve_conj().resolve_neg()
    if tensor.layout != torch.strided:
        tensor = tensor.to_dense()
    # As integers, which every device can copy and NumPy can take.
    if tensor.is_floating_point() and tensor.element_size() <= 2:
        tensor = tensor.view(torch.uint8 if tensor.element_size() == 1 else torch.int16)
    elif name == "complex32":
        raise Rejected("NumPy has no type for a complex32 tensor")
    array = tensor.cpu().numpy()
    return (unpack_nibbles(np.atleast_1d(array)) if is_float4(name) else array).view(numpy_dtype(name))


def as_array(values: Any) -> Array:
    """No copy, where none is needed. A torch tensor of packed float4 comes unpacked."""
    return _from_torch(values) if is_torch(values) else np.asarray(values)
