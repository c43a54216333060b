import os
import signal
import subprocess
import sys

import pytest

psutil = pytest.importorskip("psutil", reason="it comes with the book extra")

# Jupyter Book's stand-in starts a kernel in a session of its own, as Jupyter does, and says who both are.
BUILDER = """
import os, subprocess, sys, tempfile, time
tempfile.mkstemp()
kernel = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"], start_new_session=True)
print(os.getpid(), kernel.pid)
time.sleep(60)
"""
BOOK = f"""
import signal
from opsbook.cli import main
from opsbook.site import building
signal.signal(signal.SIGINT, signal.default_int_handler)
building._JUPYTER_BOOK = {BUILDER!r}
raise SystemExit(main(["book", "--out", "site"]))
"""


@pytest.mark.parametrize(("send", "number"), [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT)])
def test_a_stopped_build_leaves_no_process_file_or_traceback(send, number, tmp_path):
    options = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(tmp_path)}, "start_new_session": True}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", BOOK], **options, **pipes) as book:
        children = [psutil.Process(int(pid)) for pid in book.stdout.readline().split()]
        assert len(children) == 2
        send(book.pid, number)
        # The children hold this pipe too, so it ends only when they do.
        assert book.communicate(timeout=30)[1] == b""
    assert book.returncode == 128 + number
    assert os.listdir(tmp_path) == ["site"]
