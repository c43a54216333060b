"""The Sphinx extension: live panels, search, local assets, and reference text generated from the code."""

import base64
import hashlib
import os
import re
from html import escape
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective

from ..search.links import STATIC_SITE
from . import assets, sections

_LOCAL_MATHJAX = "mathjax/tex-chtml.js"
_LONG_PATH = re.compile(r'<span class="pre">(?=[^<]{24})(?=[^<]*/)')
_EMBEDDED_FIGURE = re.compile(r'(<img [^>]*?)src="data:image/(png|svg)(?:\+xml)?;base64,([^"]*)"')
_ICON = (
    "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 8 8'><path d='M0 2h4v4H0' fill='%230072B2'/>"
    "<path d='M4 2h2v4H4' fill='%23E69F00'/><path d='M6 2h2v4H6' fill='%23009E73'/></svg>"
)


class Generated(SphinxDirective):
    """Stands for the Markdown that a function, given as module:name, returns for the further arguments."""

    required_arguments = 1
    optional_arguments = 1

    def run(self) -> list[nodes.Node]:
        return self.parse_text_to_nodes(resolve_name(self.arguments[0])(*self.arguments[1:]))


def _npm_folder(app: Sphinx) -> Path:
    return Path(app.doctreedir).parent / "npm"


def _choose_assets(app: Sphinx, config: Config) -> None:
    reason = assets.install(_npm_folder(app))
    config.mathjax_path = assets.MATHJAX_CDN if reason else _LOCAL_MATHJAX
    if reason:
        message = f"opsbook: {reason}, so the pages will load Pyodide and MathJax from their CDN, cdn.jsdelivr.net."
        logging.getLogger(__name__).info(message, color="yellow")
    app.add_css_file("opsbook/opsbook.css")
    attributes: dict[str, Any] = {"data-pyodide": assets.PYODIDE_CDN if reason else "../pyodide/"}
    app.add_js_file("opsbook/python.js", loading_method="defer", **attributes)
    for name in ("reading", "terms", "search", "links", "drafts", "editor", "panels"):  # each may use those before it
        app.add_js_file(f"opsbook/{name}.js", loading_method="defer")


def _replace_search(app: Sphinx) -> None:
    app.builder.search = False  # type: ignore[attr-defined]


def _search_page(app: Sphinx) -> list[tuple[str, dict[str, str], str]]:
    return [("search", {"title": "Search", "body": sections.SEARCH_PAGE}, "page.html")]


def _figures_moved_out(html: str, folder: Path, address: str) -> str:
    """`html`, with its figures in `folder`, which the page knows as `address`. Only those seen are fetched."""

    def move(found: re.Match[str]) -> str:
        tag, suffix, data = found.groups()
        name = f"{hashlib.sha256(data.encode()).hexdigest()[:16]}.{suffix}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(base64.b64decode(data))
        return f'{tag}src="{address}/{name}"'

    return _EMBEDDED_FIGURE.sub(move, html)


def _lighten(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: object) -> None:
    scripts = context["script_files"]  # Sphinx's highlighter would undo search.js
    scripts[:] = [script for script in scripts if "sphinx_highlight" not in str(script.filename)]
    if "body" in context:
        address = context["pathto"]("_images/panels", resource=True)
        context["body"] = _figures_moved_out(context["body"], Path(app.outdir, "_images", "panels"), address)


def _let_paths_wrap(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: object) -> None:
    """Names in code never wrap, but a long path would push its table off the page."""
    if "body" in context:
        context["body"] = _LONG_PATH.sub('<span class="pre path">', context["body"])


def _add_icon(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: object) -> None:
    # Without one, a browser asks for /favicon.ico and logs the 404.
    context["metatags"] = context.get("metatags", "") + f'<link rel="icon" href="data:image/svg+xml,{escape(_ICON)}">'


def _finish(app: Sphinx, error: Exception | None) -> None:
    if error or app.builder.format != "html":
        return
    static = Path(app.outdir) / "_static"
    assets.copy_own(static)
    sections.write_index(Path(app.outdir), (f"{name}.html" for name in sorted(app.env.found_docs)))
    if app.config.mathjax_path == _LOCAL_MATHJAX:
        if not assets.precompile(_npm_folder(app), static):
            logging.getLogger(__name__).info("opsbook: node could not run Pyodide, so panels will start more slowly.")
        assets.copy_installed(_npm_folder(app), static)
    # Jupyter Book's own redirect drops the query, and with it a shared what-if.
    root = f"{app.config.root_doc}.html"
    (Path(app.outdir) / "index.html").write_text(
        f'<!doctype html><meta charset="utf-8"><title>opsbook</title><link rel="icon" href="data:,">'
        f'<script>location.replace("{root}" + location.search + location.hash)</script>'
        f'<noscript><meta http-equiv="refresh" content="0; url={root}"></noscript><a href="{root}">opsbook</a>\n'
    )


def setup(app: Sphinx) -> dict[str, Any]:
    os.environ[STATIC_SITE] = "1"
    app.add_directive("generated", Generated)
    app.connect("config-inited", _choose_assets)
    app.connect("builder-inited", _replace_search)
    app.connect("html-collect-pages", _search_page)
    app.connect("html-page-context", _add_icon)
    app.connect("html-page-context", _let_paths_wrap)
    app.connect("html-page-context", _lighten, priority=900)
    app.connect("build-finished", _finish, priority=900)
    return {"parallel_read_safe": True}
