import os
import shutil
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support import ROOT

from opsbook.site import building
from opsbook.site.serving import server_for

expect.set_options(timeout=60_000)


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
        yield playwright.chromium.launch(executable_path=path)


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


@pytest.fixture
def page(browser):
    """A page on which a request to another host, or any error in the console, is recorded in `problems`."""
    context = browser.new_context()
    opened = context.new_page()
    opened.problems = []

    def refuse(route):
        opened.problems.append(f"outside request: {route.request.url}")
        route.abort()

    context.route(lambda url: not url.startswith(("http://127.0.0.1:", "blob:", "data:")), refuse)
    opened.on("console", lambda message: message.type == "error" and opened.problems.append(message.text))
    opened.on("pageerror", lambda error: opened.problems.append(str(error)))
    yield opened
    context.close()
