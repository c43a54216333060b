"""What several test files need: the vectors, and comparison by bits."""

import gzip
import json
from functools import cache
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
VECTORS = ROOT / "tests" / "vectors"
BF16 = ml_dtypes.bfloat16

tolerate_upstream = pytest.mark.filterwarnings("ignore::opsbook.UpstreamWarning")


@cache
def rows(name):
    with (gzip.open if name.endswith(".gz") else open)(VECTORS / name, "rt") as lines:
        return [json.loads(line) for line in lines]


@cache
def _arrays(operator):
    return dict(np.load(VECTORS / operator / "numerics.npz"))


def stored(operator, key, dtype=None):
    """An array of the vectors, with raw bits viewed as `dtype`."""
    array = _arrays(operator)[key]
    return array.view(dtype) if dtype and "float" in dtype and array.dtype.kind == "u" else array


def pick(row, *names):
    return {name: row[name] for name in names if name in row}


def assert_same_bits(actual, expected):
    """Identical, the sign of zero included, except that any NaN matches any NaN."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    with np.errstate(invalid="ignore"):
        nan = (actual != actual) & (expected != expected)
    unsigned = f"u{actual.itemsize}"
    np.testing.assert_array_equal(actual.view(unsigned)[~nan], expected.view(unsigned)[~nan])


def every_value(dtype):
    return np.arange(2**16, dtype=np.uint16).view(dtype)


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


def errors(plan):
    return [(found.kind, found.buffer, found.excess) for found in plan.findings if found.severity == "error"]
