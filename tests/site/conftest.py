import os
import shutil
import threading
from pathlib import Path

import pytest
from browsing import DESKTOP, NO_PYTHON_IF_ASKED
from playwright.sync_api import expect, sync_playwright
from support import ROOT

from opsbook.site import building
from opsbook.site.serving import server_for

expect.set_options(timeout=60_000)
CHROMIUM_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # no request leaves this machine
    "--no-proxy-server",
    "--js-flags=--liftoff-only",  # a test's Python is gone before optimising its WebAssembly pays
]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under `--dist loadgroup`, one worker builds and serves the site, and one starts JupyterLab."""
    for item in items:
        fixtures = getattr(item, "fixturenames", ())
        if "browser" in fixtures:
            item.add_marker(pytest.mark.xdist_group("site" if "built" in fixtures else "lab"))


def require(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"the browser tests need {what}")
    return found


@pytest.fixture(scope="package")
def browser():
    names = (os.environ.get("OPSBOOK_CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    path = require(next(filter(None, map(shutil.which, names)), None), "Chromium, on the PATH or in OPSBOOK_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@pytest.fixture(scope="package")
def built(browser):
    """The folder that OPSBOOK_BUILT_SITE names, or else that of `make book`, built again if it is stale."""
    if folder := os.environ.get("OPSBOOK_BUILT_SITE"):
        return Path(folder).resolve()
    require(shutil.which("npm"), "npm, for Pyodide and MathJax")
    return building.update(ROOT)


@pytest.fixture(scope="package")
def site(built):
    """Its address, served under a prefix as on GitHub Pages."""
    with server_for(built.parent, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{built.name}/"
        server.shutdown()


@pytest.fixture(scope="package")
def tab(browser):
    """Shared, since a new one doubles the time that a page takes to load."""
    with browser.new_context(viewport=DESKTOP) as context:
        context.add_init_script(NO_PYTHON_IF_ASKED)
        shared = context.new_page()
        shared.problems = []
        own = ("http://127.0.0.1:", "blob:", "data:")
        shared.on("request", lambda request: request.url.startswith(own) or shared.problems.append(request.url))
        shared.on("console", lambda message: message.type == "error" and shared.problems.append(message.text))
        shared.on("pageerror", lambda error: shared.problems.append(str(error)))
        yield shared


@pytest.fixture
def page(tab, site):
    """A tab as new. A request to another host, or any error in the console, is recorded in `problems`."""
    for other in set(tab.context.pages) - {tab}:
        other.close()
    tab.context.unroute_all()
    tab.context.clear_permissions()
    tab.set_viewport_size(DESKTOP)
    tab.emulate_media(media="null", color_scheme="light")
    blank = f"{site}blank.html"  # the least page that has the site's storage
    tab.route(blank, lambda route: route.fulfill(content_type="text/html", body='<link rel="icon" href="data:,">'))
    tab.goto(blank)
    tab.unroute_all()
    tab.evaluate("localStorage.clear(), sessionStorage.clear()")
    tab.problems.clear()
    return tab
