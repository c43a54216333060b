import contextlib
import io
import pickle
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import BF16, VECTORS, pick, rows

from opsbook import load
from opsbook.files import loading
from opsbook.hardware.dtypes import parse_dtype

FILES = VECTORS / "files"
SAMPLES = [row for row in rows("files/files.jsonl") + rows("files/torch_files.jsonl") if "error" not in row]


@pytest.mark.parametrize("mmap", [None, True])
@pytest.mark.parametrize("row", SAMPLES, ids=lambda row: row["file"])
def test_samples(row, mmap):
    for given_too in (row["supply"], ("dtype", "shape", "key")):
        array = load(FILES / row["file"], **pick(row, *given_too), mmap=mmap)
        assert parse_dtype(array.dtype) == row["dtype"].replace("float4_e1m2", "uint8")
        assert list(array.shape) == row["shape"]
        assert array.view(f"u{array.itemsize}").ravel().tolist() == row["raw"]


@pytest.mark.parametrize(
    "row", [row for row in SAMPLES if row["file"] != "bf16_as_uint16.npy"], ids=lambda row: row["file"]
)
def test_nothing_is_guessed(row):
    for missing in row["supply"]:
        with pytest.raises(ValueError, match=missing):
            load(FILES / row["file"], **pick(row, *set(row["supply"]) - {missing}))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("input_2_none.bin", {}, "absent"),
        ("intensor1.bin", {}, "header only.*0_0_intensor0.bin"),
        ("input_x.bin", {"dtype": "half", "shape": "2x4"}, "needs 16 bytes, but it holds 12"),
        ("input_x.bin", {"dtype": "half", "shape": [2**50]}, "needs 2,251,799,813,685,248 bytes, but it holds 12"),
        ("fp4_tofile.bin", {"dtype": "e2m1", "shape": [6]}, r"needs 6 bytes \(3 if packed\), but it holds 8"),
        ("input_0_bfloat16.bin", {"dtype": "half", "shape": [6]}, "holds bfloat16, not float16"),
        ("f32_fortran.npy", {"dtype": "int32"}, "holds float32, not int32"),
        ("f32_fortran.npy", {"shape": [3, 3]}, r"24 bytes.*36 bytes"),
        ("bf16_ml.npy", {"dtype": "float32"}, "2 bytes wide"),
        ("e4m3fn_ml.npy", {"dtype": "e2m1"}, "above 15"),
        ("mixed.npz", {"key": "z"}, "no key 'z'; it has 'x', 'y', 'q'"),
        ("bf16_ml.npy", {"key": "x"}, "no keys"),
        (".", {}, "not a regular file"),
    ],
)
def test_errors_name_the_cause(name, options, message):
    with pytest.raises(ValueError, match=message):
        load(FILES / name, **options)


@pytest.mark.parametrize(
    ("name", "key", "message"),
    [
        ("f32_fortran.npy", None, "needs 24 bytes, but it holds 20"),
        ("intensor0.bin", None, "needs 12 bytes, but it holds 8"),
        ("mx.safetensors", "y", "needs 246, but holds 242"),
        ("mixed.npz", "q", "truncated"),
        ("f32_view.pt", None, "truncated"),
    ],
)
def test_truncated_files(name, key, message, tmp_path):
    (tmp_path / name).write_bytes((FILES / name).read_bytes()[:-4])
    with pytest.raises(ValueError, match=message):
        load(tmp_path / name, key=key)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged")


@given(row=st.sampled_from(SAMPLES), data=st.data())
def test_a_damaged_file_loads_or_is_refused_cleanly(row, data, folder):
    content = bytearray((FILES / row["file"]).read_bytes())
    for at in data.draw(st.lists(st.integers(0, len(content) - 1), min_size=1, max_size=3)):
        content[at] = data.draw(st.integers(0, 255))
    (folder / row["file"]).write_bytes(content)
    with contextlib.suppress(ValueError):
        assert load(folder / row["file"], **pick(row, *row["supply"])).nbytes <= 2 * len(content)


def test_packed_codes_in_an_npy(tmp_path):
    np.save(tmp_path / "y.npy", np.uint8([[0xA1, 0x73]]))
    assert load(tmp_path / "y.npy", "e2m1", (1, 4)).astype("f4").tolist() == [[0.5, -1, 1.5, 6]]


def test_a_tiled_atb_dump_is_refused(tmp_path):
    (tmp_path / "x.bin").write_bytes((FILES / "intensor0.bin").read_bytes().replace(b"format=2", b"format=29"))
    with pytest.raises(ValueError, match="FRACTAL_NZ"):
        load(tmp_path / "x.bin")


def test_pickles_never_run(tmp_path):
    marker = tmp_path / "ran"

    class Touch:
        def __reduce__(self):
            return marker.touch, ()

    with zipfile.ZipFile(tmp_path / "x.pt", "w") as archive:
        archive.writestr("x/data.pkl", pickle.dumps(Touch(), protocol=2))
    np.save(tmp_path / "x.npy", np.array([Touch()]), allow_pickle=True)
    for name, message in (("x.pt", "only plain tensors"), ("x.npy", "not a numeric tensor")):
        with pytest.raises(ValueError, match=message):
            load(tmp_path / name)
    assert not marker.exists()


def test_a_header_cannot_make_us_allocate(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": (2**40,)})
    with zipfile.ZipFile(tmp_path / "x.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", header.getvalue() + bytes(8))
    with pytest.raises(ValueError, match="needs 4,398,046,511,104 bytes, but it holds 8"):
        load(tmp_path / "x.npz")


def test_the_old_pt_format_says_how_to_get_pytorch(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    (tmp_path / "x.pt").write_bytes(pickle.dumps(1, protocol=2))
    with pytest.raises(ValueError, match="pip install torch"):
        load(tmp_path / "x.pt")


@pytest.mark.parametrize("zipped", [True, False])
def test_what_pytorch_saves(zipped, tmp_path):
    torch = pytest.importorskip("torch", reason="PyTorch is an optional peer")
    weight = torch.nn.Parameter(torch.arange(6, dtype=torch.bfloat16).reshape(2, 3))
    saved = {"model": torch.nn.Linear(2, 2).state_dict(), "outputs": [weight, weight.detach().T], "step": 3}
    torch.save(saved, tmp_path / "x.pt", _use_new_zipfile_serialization=zipped)
    np.testing.assert_array_equal(load(tmp_path / "x.pt", key="outputs.1"), np.arange(6).reshape(2, 3).T.astype(BF16))
    np.testing.assert_array_equal(load(tmp_path / "x.pt", key="model.bias"), saved["model"]["bias"].numpy())


def test_a_loaded_tensor_can_be_saved_over_its_file(tmp_path):
    path, values = tmp_path / "a.npy", np.arange(2**23 + 64, dtype="i4")
    np.save(path, values)
    np.save(path, load(path).reshape(-1, 64))
    np.testing.assert_array_equal(np.load(path).ravel(), values)


def test_what_is_mapped(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "LOAD_MEMORY", 8)
    for size, mmap, mapped in [(8, None, False), (9, None, True), (9, False, False), (8, True, True)]:
        (tmp_path / "x.bin").write_bytes(bytes(size))
        array = load(tmp_path / "x.bin", "uint8", size, mmap=mmap)
        with (tmp_path / "x.bin").open("r+b") as file:
            file.write(b"\1")
        assert array[0] == mapped


@pytest.mark.parametrize("mmap", [None, True])
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_overwritten_member_is_refused_however_it_is_read(save, mmap, tmp_path):
    path, values = tmp_path / "x.npz", np.random.default_rng(0).integers(0, 2**31, 2**19)
    save(path, x=values)
    np.testing.assert_array_equal(load(path, mmap=mmap), values)
    with path.open("r+b") as file:
        file.seek(2**20)
        file.write(b"oops")
    with pytest.raises(ValueError, match=r"x\.npz: it is truncated or damaged"):
        load(path, mmap=mmap)


@pytest.mark.parametrize(("name", "key"), [("mixed.npz", "q"), ("f32_view.pt", None)])
def test_a_zip_with_a_gap_says_so(name, key, tmp_path):
    whole = (FILES / name).read_bytes()
    for at in range(8, len(whole) - 7, 13):
        (tmp_path / name).write_bytes(whole[:at] + whole[at + 7 :])
        with pytest.raises(
            ValueError, match="7 bytes of the zip" if at < 300 and name.endswith(".npz") else "truncated or damaged"
        ):
            load(tmp_path / name, key=key)


def edited_pt(path, edit):
    """A copy of a sample whose one tensor, [[1, -2, 0.5], [3, 0, -0.25]], `edit` wraps in other opcodes."""
    with zipfile.ZipFile(FILES / "npu_format_int.pt") as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():
            data = source.read(name)
            copy.writestr(name, b"\x80\x02" + edit(data[2:-1]) + b"." if name.endswith(".pkl") else data)
    return path


def test_what_lies_beside_a_tensor_is_neither_imported_nor_called(tmp_path):
    marker = tmp_path / "made"
    call = b"cos\nmkdir\n(V" + bytes(marker) + b"\ntR"
    path = edited_pt(tmp_path / "x.pt", lambda tensor: b"(" + call + b"cthis\ns\n" + tensor + b"l")
    assert load(path).tolist() == [[1, -2, 0.5], [3, 0, -0.25]]
    assert not marker.exists()
    assert "this" not in sys.modules


def test_a_key_with_two_readings_is_refused(tmp_path):
    path = edited_pt(tmp_path / "x.pt", lambda tensor: b"(Va.b\n" + tensor + b"Va\n(Vb\n" + tensor + b"dd")
    with pytest.raises(ValueError, match="give a key"):
        load(path)
    with pytest.raises(ValueError, match=r"ambiguous.*\['a.b'\] or \['a'\]\['b'\]"):
        load(path, key="a.b")
    assert load(path, key="['a']['b']").shape == (2, 3)
