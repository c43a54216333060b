"""Files that PyTorch itself writes, read without it."""

import argparse
import collections

import numpy as np
import pytest

from opsbook import load

torch = pytest.importorskip("torch", reason="PyTorch is an optional peer")
Pair = collections.namedtuple("Pair", "values indices")


@pytest.fixture
def saved(tmp_path):
    def save(value, **options):
        torch.save(value, tmp_path / "x.pt", **options)
        return tmp_path / "x.pt"

    return save


def test_a_tensor_beside_anything(saved):
    cycle = [argparse.Namespace(lr=0.1) for _ in range(20)]
    for node in cycle:
        node.others = list(cycle)
    others = [
        torch.Size([2]),
        torch.device("cpu"),
        np.float32(1),
        np.arange(3),
        torch.qint8,
        {1},
        b"\xff",
        cycle,
        range(3),
    ]
    for protocol in (2, 4):
        assert load(saved({"x": torch.arange(3), "others": others}, pickle_protocol=protocol)).tolist() == [0, 1, 2]


@pytest.mark.parametrize("wrap", [lambda tensor: tensor, torch.nn.Parameter])
def test_a_tensor_with_attributes(wrap, saved):
    tensor = wrap(torch.tensor([1.0, 2.0]))
    tensor.label, tensor.scale = "x", torch.tensor([9.0])
    assert load(saved(tensor)).tolist() == [1, 2]


@pytest.mark.parametrize("zipped", [True, False])
def test_views_that_only_note_their_sign(zipped, saved):
    z = torch.tensor([[1 + 2j, -3 - 4j]])
    views = [
        (z.conj(), [[1 - 2j, -3 + 4j]]),
        (z.conj().imag, [[-2, 4]]),
        (torch._neg_view(z.conj()), [[-1 + 2j, 3 - 4j]]),
        (torch._neg_view(torch.tensor([5, -7], dtype=torch.int16)), [-5, 7]),
        (torch._neg_view(torch.tensor(1.5, dtype=torch.bfloat16)), -1.5),
        (torch._neg_view(torch.tensor([1.5], dtype=torch.float64)), [-1.5]),
    ]
    for view, values in views:
        assert load(saved(view, _use_new_zipfile_serialization=zipped)).tolist() == values


def test_each_reading_of_a_dotted_key(saved):
    path = saved({"a.b": torch.tensor(1), "a": {"b": torch.tensor(2)}, 0: torch.tensor(3), "0": torch.tensor(4)})
    assert [load(path, key=key) for key in ("['a.b']", "['a']['b']", "[0]", "['0']")] == [1, 2, 3, 4]


def test_tensors_inside_objects_need_a_key(saved):
    assert load(saved(Pair(torch.tensor(1), torch.tensor(2))), key="1") == 2
    assert load(saved(collections.defaultdict(list, x=torch.tensor(3)))) == 3
    path = saved(argparse.Namespace(x=torch.tensor(4)))
    assert load(path, key="x") == 4
    with pytest.raises(ValueError, match=r"part of a 'argparse\.Namespace'.*key 'x'"):
        load(path)


def test_an_unreadable_tensor_spoils_no_other(saved):
    odd = torch.zeros(2, dtype=torch.float8_e4m3fnuz)
    path = saved({"dense": torch.tensor(1), "meta": torch.empty(2, device="meta"), "odd": odd})
    assert load(path, key="dense") == 1
    for key, cause in ((None, "give a key"), ("meta", "_rebuild_meta_tensor"), ("odd", "unknown dtype")):
        with pytest.raises(ValueError, match=cause):
            load(path, key=key)


@pytest.mark.parametrize("mmap", [None, True])
def test_a_view_deep_in_its_storage(mmap, saved):
    view = torch.arange(2**20, dtype=torch.int32)[300_000:900_000:7]
    np.testing.assert_array_equal(load(saved(view), mmap=mmap), np.arange(300_000, 900_000, 7))


def test_a_file_saved_without_checksums(saved, monkeypatch):
    monkeypatch.setattr("torch.utils.serialization.config.save.compute_crc32", False)
    assert load(saved(torch.arange(3))).tolist() == [0, 1, 2]
