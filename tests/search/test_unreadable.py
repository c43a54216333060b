"""A value that opsbook cannot take was refused by no host, so a search that meets one is not complete."""

import pytest

from opsbook import search

CALL = {"shape": (range(1, 4), 512), "dtype": "bf16", "dst": "e4m3"}
ATTRIBUTES = {"axis": -1, "block_size": 32, "round_mode": "rint", "scale_alg": 0, "dst_type_max": 0}


@pytest.mark.parametrize(
    "listed",
    [
        {"tile": [0, 64]},
        {"tile": range(0, 128, 64)},
        {"tile": [1.5, 64]},
        {"cores": [0, 8]},
        {"reserve": [-5, 4096]},
        {"split": [(0, 1), (1, 1)]},
        {"buffer_sizes": [{"nope": 5}, None]},
        {"revision": ["v2", "latest"]},
    ],
    ids=str,
)
def test_a_malformed_value_among_good_ones_is_not_counted_as_refused(listed):
    found = search.hunt("mx_quant", **CALL, **ATTRIBUTES, **listed)
    assert (found.counts["fits"], found.counts["not_modelled"], found.counts["refused"]) == (3, 3, 0)
    assert "every point was tried" not in str(found) and "no proof" in str(found)
