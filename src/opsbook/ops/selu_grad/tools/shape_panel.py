"""The panel that tries SeluGrad's shape inference."""

from ....text.display import Blocks, Line
from ...declaration import Interface
from ..contract import infer_shape

INFER_SHAPE = Interface(
    "infer_shape",
    infer_shape,
    "SeluGrad shape inference",
    help={
        "shape": "shape of gradients; -1 is an unknown dimension, -2 an unknown rank",
        "outputs_shape": "the same, of outputs",
    },
    example={"shape": "-1,3,4", "outputs_shape": "2,3,4"},
    present=lambda shape: Blocks(Line(str(list(shape)), "Shape of y", "good")),
)
