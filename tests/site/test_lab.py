"""`opsbook lab`, in Chromium."""

import socket
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow
QUIET = (
    "--no-browser --IdentityProvider.token=test --expose-app-in-browser --LabApp.news_url=None "
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate --LabApp.extension_manager=readonly"
)


@pytest.fixture
def lab(browser, tmp_path, monkeypatch):
    for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "opsbook", "lab", tmp_path / "chapters", f"--port={port}", *QUIET.split()]
    with subprocess.Popen(command) as server:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if server.poll() is not None or probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.terminate()


def test_a_changed_widget_redraws(lab, page):
    page.goto(f"{lab}lab/tree/index.ipynb?token=test")
    kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
    page.wait_for_function(f"{kernel}?.status === 'idle'", timeout=120_000)
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    output = page.locator(".jp-OutputArea-output")
    expect(output).to_contain_text("1,280 bytes into mxScaleQueue_")
    output.get_by_label("revision").select_option("queue_fix")
    expect(output).to_contain_text("250,560 of 253,952")
    output.get_by_label("shape").fill("tall")
    expect(output).to_contain_text("cannot read 'tall'")
