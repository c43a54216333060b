"""How long the book takes to build, and its panels and widgets to answer."""

import itertools
import os
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright
from timing import ROOT, commit_asked_for, medians, met, milliseconds, report, tree_of

from opsbook import explore
from opsbook.explore.numeric import PANELS
from opsbook.site.serving import LOOPBACK, server_for

BIN = Path(sys.executable).parent
MAKE = ("make", "-o", ".venv/installed", f"BIN={BIN}")
CHAPTERS = ("swiglu_quant", "compare_v2", "mx_quant", "remainder", "selu_grad", "budget")
# From an input event to the answer being in the page.
ANSWER_TIME = """form => new Promise(resolve => {
    const start = performance.now();
    const result = form.querySelector(".opsbook-result");
    new MutationObserver((_, observer) => {
        if (result.hasAttribute("aria-busy")) return;
        observer.disconnect();
        resolve(performance.now() - start);
    }).observe(result, { attributeFilter: ["aria-busy"] });
    form.querySelector("input, textarea[data-kind=long]").dispatchEvent(new Event("input", { bubbles: true }));
})"""


def panel_rows(site: Path) -> Iterator[tuple[str, ...]]:
    chromium = shutil.which(os.environ.get("OPSBOOK_CHROMIUM", "chromium"))
    if not chromium:
        raise SystemExit("the panels' figures need Chromium, on the PATH or in OPSBOOK_CHROMIUM")
    with server_for(site, 0) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        for chapter in CHAPTERS:
            page.goto(f"http://127.0.0.1:{server.server_port}/book/{chapter}.html")
            start = milliseconds(lambda: page.wait_for_selector("[data-state=ready]", timeout=120_000)) / 1000
            for form in page.locator("form[data-live=true]").all():
                times = [form.evaluate(ANSWER_TIME) for _ in range(9)]
                name = str(form.get_attribute("data-panel"))
                yield (
                    name,
                    f"{start:.1f}",
                    f"{statistics.median(times):.0f}",
                    f"{max(times):.0f}",
                    met(max(times) < 100),
                )
        server.shutdown()


def widget_rows() -> Iterator[tuple[str, ...]]:
    for name, declared in PANELS.items():
        control = explore.panel(name).controls[declared.prerendered[0]]
        options = itertools.cycle([*[option for option in control.options if option != control.value], control.value])
        (median,) = medians(lambda control=control, options=options: setattr(control, "value", next(options)))
        yield name, f"{median:.0f}", met(median < 500)


def seconds_to_run(*command: str | Path, **options: Any) -> float:
    return milliseconds(lambda: subprocess.run(command, check=True, capture_output=True, **options)) / 1000


def seconds_to_serve() -> float:
    """From `make serve` to its first page."""
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    command = [*MAKE, "-C", ROOT, "serve", f"PORT={port}"]
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
    ) as make:
        try:
            while make.poll() is None:
                with suppress(ConnectionError), closing(HTTPConnection(LOOPBACK, port)) as connection:
                    connection.request("GET", "/book/index.html")
                    if connection.getresponse().status == 200:
                        return time.perf_counter() - start
                time.sleep(0.02)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(make.pid, signal.SIGTERM)
    raise SystemExit("make serve failed")


def seconds_to_build(tree: Path) -> float:
    """A clean build of the book in `tree`, with that tree's own package and our dependencies."""
    its_own_package = os.environ | {"PYTHONPATH": str(tree / "src")}
    return seconds_to_run(*MAKE, "-C", tree, "clean", "book", env=its_own_package)


def build_rows(commit: str | None) -> Iterator[tuple[str, ...]]:
    if commit is not None:
        yield f"A clean `make book`, at {commit}", f"{seconds_to_build(tree_of(commit)):.0f}", ""
    yield "A clean `make book`", f"{seconds_to_build(ROOT):.0f}", ""
    serving = seconds_to_serve()
    yield "`make serve`, nothing changed", f"{serving:.1f}", f"{met(serving < 5)}: under 5"


if __name__ == "__main__":
    report("The book", ("Work", "Seconds", "Target"), build_rows(commit_asked_for(__doc__)))
    headings = ("Panel", "Python's start, s", "Answer, ms", "Slowest of nine", "100 ms")
    report("Planning panels in Chromium", headings, panel_rows(ROOT / "_build" / "html"))
    report("Numeric widgets: a change to its new image", ("Widget", "ms", "500 ms"), widget_rows())
