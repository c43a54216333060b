import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from support import BF16

from opsbook import load
from opsbook.cli import main
from opsbook.files import goldens

COMMAND = [sys.executable, "-m", "opsbook"]


def test_a_flag_for_a_raw_file_leaves_a_real_dtype_alone(opsbook):
    np.save("x.npy", np.int16([5, 7, 9]))
    np.float16([4, 4, 4]).tofile("y.bin")
    call = "golden remainder --input x.npy y.bin --dtype fp16 --shape 3 --out g --force"
    assert load(opsbook(call).strip()).tolist() == [1, 3, 1]
    assert load(opsbook(f"{call} --dtype fp16").strip()).view("i2").tolist() == [5, 7, 9]
    np.save("y.npy", np.float16([4, 4, 4]))
    for other in ("y.npy", "--scalar 4.0"):
        assert "holds int16" in opsbook(f"golden remainder --input x.npy {other} --dtype fp16 --out h", 2)
    np.save("i.npy", np.int8([-1]))
    assert "holds int8" in opsbook("golden selu_grad --input i.npy i.npy --dtype uint8 --out h", 2)


def test_a_real_dtype_is_kept_even_if_the_operator_then_refuses_the_pair(opsbook, capsys):
    np.save("x.npy", np.int16([5, 7, 9]))
    np.float16([5, 7, 9]).tofile("y.bin")
    call = "golden compare_v2 --input x.npy y.bin --dtype fp16 --shape 3 --mode EQ --chip 950 --out g"
    assert main(shlex.split(call)) == 2
    note, error = capsys.readouterr().err.splitlines()
    assert "once for each input" in note
    assert "a's dtype, int16, not float16" in error


def test_scalar_first_beside_a_file_is_said_to_be_ignored(opsbook, capsys):
    np.save("x.npy", np.int32([5, 7]))
    assert main(shlex.split("golden remainder --input x.npy --scalar 4 --scalar-first --out g")) == 0
    out, err = capsys.readouterr()
    assert load(out.strip()).tolist() == [1, 3]
    assert "--scalar-first is ignored" in err


def test_bit_patterns_are_still_viewed(opsbook):
    np.save("x.npy", np.array([5, 7], BF16).view("i2"))
    np.array([4, 4], BF16).tofile("y.bin")
    assert load(opsbook("golden remainder --input x.npy --scalar 4.0 --dtype bf16 --out g").strip()).tolist() == [1, 3]
    assert load(opsbook("golden selu_grad --input x.npy y.bin --dtype bf16 --shape 2 --out h").strip()).dtype == BF16


def test_a_key_may_hold_a_colon(opsbook):
    np.savez("a:b.npz", **{"add:0": np.int32([7]), "add:1": np.int32([4])})
    assert load(opsbook("golden remainder --input a:b.npz:add:0 a:b.npz:add:1 --out g").strip()).tolist() == [3]


@pytest.mark.parametrize("layout", ["", "--format bin", "--ttk", "--ttk --format bin"])
@pytest.mark.parametrize(
    "call",
    [
        "remainder --scalar 7 --shape 8 --dtype half",
        "remainder --scalar -7:int32 --scalar-first --shape 8 --dtype int32",
        "remainder --shape 4,1 --shape scalar --dtype half --out-dtype float",
        "remainder --scalar 9.5 --input all.npz --key x",
        "compare_v2 --shape 40 --dtype int32 --mode GE --scalar 3",
        "mx_quant --shape 64,6 --dtype bf16 --dst e2m1 --axis -2",
    ],
)
def test_the_check_command_that_golden_prints_passes(call, layout, opsbook, capsys):
    np.savez("all.npz", x=np.float32([2, 3, 4]), y=np.float32([1]))
    assert main(["golden", *shlex.split(f"{call} {layout}"), "--out", "my case"]) == 0
    out, err = capsys.readouterr()
    assert sorted(out.splitlines()) == sorted(map(str, Path("my case").iterdir()))
    opsbook(err.splitlines()[-1].removeprefix("opsbook "))


def test_a_case_for_ttk(opsbook):
    def names(call):
        return [Path(name).name for name in opsbook(f"golden {call} --ttk --force --out g").split()]

    mx = "mx_quant --shape 2,64 --dtype bf16 --dst e2m1"
    assert names(f"{mx} --format bin") == [
        "input_0_bfloat16.bin",
        "golden_0_float4_e2m1__shape_2x64.bin",
        "golden_1_float8_e8m0__shape_2x1x2.bin",
    ]
    arrays = [np.load(f"g/{name}") for name in names(mx)]
    assert [array.dtype.str for array in arrays] == ["|V2", "|V1", "|V1"]
    assert [array.tobytes() for array in arrays] == [
        np.load(name).tobytes() for name in opsbook(f"golden {mx} --out h").split()
    ]
    np.save("t.npy", np.int32(4))
    written = names("remainder --scalar 7:int32 --input t.npy")
    assert {name: np.load(f"g/{name}").tolist() for name in written} == {
        "scalar_0_int32.npy": [7],
        "input_0_int32.npy": [4],
        "golden_0_int32.npy": [3],
    }
    assert sorted(os.listdir("g")) == sorted(written)


def test_force_replaces_the_case_and_nothing_else(opsbook, monkeypatch):
    opsbook("golden selu_grad --shape 8 --dtype half --format bin --out .")
    mine = {"notes.txt", "input_x.bin", "golden_0_mine.npy", "golden_0_float16.bin", "output_0_float16.npy"}
    for name in mine:
        Path(name).touch()
    call, before = "golden selu_grad --shape 8 --dtype float --out . --force", set(os.listdir())
    with monkeypatch.context() as patch:
        patch.setattr(goldens, "_compute", lambda *arguments: int("a failure"))
        opsbook(call, 2)
    assert set(os.listdir()) == before
    assert set(opsbook(call).split()) == set(os.listdir()) - mine
    assert mine < set(os.listdir())


def test_force_spares_the_inputs_that_it_was_given(opsbook):
    x, y, result = opsbook("golden remainder --shape 8 --dtype half --out g").split()
    contents = [Path(name).read_bytes() for name in (x, y)]
    assert "one of the inputs" in opsbook(f"golden remainder --input {result} {y} --out g --force", 2)
    for flags in ("--out-dtype float", "--ttk"):
        opsbook(f"golden remainder --input {Path(x).absolute()} {y} {flags} --out g --force")
        assert [Path(name).read_bytes() for name in (x, y)] == contents
        assert len(os.listdir("g")) == 3


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.slow
def test_a_stopped_golden_leaves_nothing(number, tmp_path):
    words = shlex.split("golden selu_grad --shape 4096,8192 --dtype half --out .")
    # A shell ignores SIGINT in its background jobs.
    heed = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen([*COMMAND, *words], cwd=tmp_path, stderr=subprocess.PIPE, preexec_fn=heed) as process:
        while len(os.listdir(tmp_path)) < 3 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        assert (process.stderr.read(), process.wait()) == (b"", 128 + number)
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("redirection", [">&-", "2>&-", "<&- >&- 2>&-"])
@pytest.mark.slow
def test_a_closed_stream_does_not_change_the_verdict(redirection, opsbook):
    x, y, result = opsbook("golden remainder --shape 8 --dtype half --out g").split()
    for output, status in ((result, 0), (x, 1), ("absent.npy", 2)):
        line = shlex.join([*COMMAND, "check", "remainder", "--input", x, y, "--output", output])
        done = subprocess.run(f"{line} {redirection}", shell=True, capture_output=True, text=True, check=False)
        assert done.returncode == status
        assert not re.search("Traceback|opsbook: error", done.stdout + done.stderr * (status != 2))


@pytest.mark.parametrize(
    ("settings", "printed"),
    [
        ({"PYTHONIOENCODING": "ascii"}, rb"\u4e2d\u6587"),
        ({"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}, "中文".encode()),
    ],
)
@pytest.mark.slow
def test_an_ascii_console(settings, printed, tmp_path):
    words = shlex.split("golden selu_grad --shape 8 --dtype half --out 中文")
    done = subprocess.run([*COMMAND, *words], cwd=tmp_path, env=os.environ | settings, capture_output=True, check=True)
    assert done.stdout.startswith(printed + b"/input_0")
    assert len(os.listdir(tmp_path / "中文")) == 3
