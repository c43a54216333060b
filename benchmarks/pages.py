"""How long the book takes to build, and its panels and widgets to answer."""

import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import sync_playwright
from timing import medians, met, milliseconds, report

from opsbook import explore
from opsbook.explore.numeric import PANELS
from opsbook.site.serving import server_for

CHAPTERS = ("swiglu_quant", "compare_v2", "mx_quant", "remainder", "selu_grad", "budget")
# From an input event to the answer being in the page.
ANSWER_TIME = """form => new Promise(resolve => {
    const start = performance.now();
    new MutationObserver((_, observer) => { observer.disconnect(); resolve(performance.now() - start); })
        .observe(form.querySelector(".opsbook-result"), { childList: true });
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
            page.wait_for_selector("[data-state=ready]", timeout=120_000)
            for form in page.locator("form[data-live=true]").all():
                times = [form.evaluate(ANSWER_TIME) for _ in range(9)]
                name = str(form.get_attribute("data-panel"))
                yield name, f"{statistics.median(times):.0f}", f"{max(times):.0f}", met(max(times) < 100)
        server.shutdown()


def widget_rows() -> Iterator[tuple[str, ...]]:
    for name, declared in PANELS.items():
        control = explore.panel(name).controls[declared.prerendered[0]]
        options = itertools.cycle([*[option for option in control.options if option != control.value], control.value])
        (median,) = medians(lambda control=control, options=options: setattr(control, "value", next(options)))
        yield name, f"{median:.0f}", met(median < 500)


if __name__ == "__main__":
    report("Numeric widgets: a change to its new image", ("widget", "median ms", "500 ms"), widget_rows())
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "opsbook", "book", "--out", folder]
        seconds = milliseconds(lambda: subprocess.run(command, check=True, capture_output=True)) / 1000
        report("The book", ("build, seconds", "300 s"), [(f"{seconds:.0f}", met(seconds < 300))])
        report("Planning panels in Chromium", ("panel", "median ms", "slowest", "100 ms"), panel_rows(Path(folder)))
