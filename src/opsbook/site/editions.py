"""The files in book/ are kept as JupyterLab needs them. As a Sphinx extension, this takes that out again for the site.

An author writes a caption once, in a cell's metadata, and tags the code of an answer `hide-cell`.
`make refresh` adds the rest.
"""

import json
import re
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from nbformat import from_dict
from sphinx.application import Sphinx

from ..explore.answers import SHOW_THE_ANSWER, folded
from . import anchors, directives

_ADDED = "added-by-refresh"
_RUN_ALL = "Run > Run All Cells"
_COMPARED = ("text/plain", "text/markdown")
_WRITTEN_ANSWER = '<details class="answer">'


class _Fold(NamedTuple):
    """How a cell that is tagged `hide-cell` is folded away."""

    to_open: str
    to_close: str
    first_lines: str  # of the cell, in JupyterLab


_ANSWER = _Fold(SHOW_THE_ANSWER, "Hide the answer", "# The answer's code: click to open\nexplore.fold_answer()\n")
_CHECK = _Fold(
    "Check it in code",
    "Hide the check",
    '# The code of the check: click to open\nexplore.fold_answer(label="Check it in code")\n',
)


def _added(kind: str, name: str, source: str, **more: Any) -> Any:
    metadata = {"tags": [_ADDED, "remove-cell"]}
    return from_dict({"cell_type": kind, "id": name, "metadata": metadata, "source": source, **more})


def _without_additions(cells: list[Any]) -> list[Any]:
    return [cell for cell in cells if _ADDED not in cell["metadata"].get("tags", ())]


def _with_folds(cells: list[Any]) -> Iterator[tuple[Any, _Fold | None]]:
    """Each of the author's cells, and its fold. Hidden code is the answer, unless the prose before it gave one."""
    answered = False
    for cell in _without_additions(cells):
        if cell["cell_type"] == "markdown":
            answered = _WRITTEN_ANSWER in "".join(cell["source"])
        if cell["cell_type"] == "code" and "hide-cell" in cell["metadata"].get("tags", ()):
            yield cell, _CHECK if answered else _ANSWER
        else:
            yield cell, None


def _unfolded(code: str) -> str:
    return code.replace(_ANSWER.first_lines, "").replace(_CHECK.first_lines, "").lstrip("\n")


def _note(html: str, kind: str = "info") -> str:
    return f'<div class="alert alert-{kind}">{html}</div>'


def chapter_for_lab(notebook: Any, path: Path) -> None:
    """Give a chapter its links, captions and folded answers, and a first cell to say that it has not been run."""
    hint = f"# {_RUN_ALL} draws this chapter's figures and starts its panels."
    cells = [_added("code", "not-run-yet", hint, execution_count=1, outputs=[])]
    cells[0].metadata.jupyter = {"source_hidden": True}
    for cell, fold in _with_folds(notebook.cells):
        cells.append(cell)
        if cell.cell_type == "markdown":
            cell.source = anchors.for_lab(cell.source, path)
        if fold:
            code = _unfolded(cell.source)
            gap = "\n\n" if re.match(r"(#.*\n)*(def |class |@)", code) else ""  # as ruff formats it
            cell.source = fold.first_lines + gap + code
            cell.metadata.jupyter = {"source_hidden": True}
        if caption := cell.metadata.get("mystnb", {}).get("figure", {}).get("caption"):
            cells.append(_added("markdown", f"{cell.id[:56]}-caption", f"**Figure.** {anchors.for_lab(caption, path)}"))
    notebook.cells = cells


def panel_stand_in(text: str) -> str | None:
    """What to show for a panel that is not running. None if `text` is that of another output."""
    if not text.startswith("<What if"):
        return None
    return _note(f"<b>Run the chapter to start this panel.</b> {escape(text[1:-1])}")


def _stand_in(cell: Any, fold: _Fold | None, text: str) -> str | None:
    """What to show, before a run, for an output that is not stored."""
    if fold:
        return folded(f"<pre>{escape(text)}</pre>", fold.to_open)
    if text.startswith("<Figure"):
        described = cell.metadata.get("mystnb", {}).get("image", {}).get("alt", "")
        return _note(f"<b>Run the chapter to draw this figure.</b> {escape(described)}")
    return panel_stand_in(text)


def store_outputs(notebook: Any) -> None:
    """Keep the text that nbval compares. Add notes in HTML, which it skips and which a run replaces."""
    for cell, fold in _with_folds(notebook.cells):
        for output in cell.get("outputs", ()):
            if "data" in output:
                output.data = {kind: output.data[kind] for kind in _COMPARED if kind in output.data}
                output.metadata = {}
                if html := _stand_in(cell, fold, output.data.get("text/plain", "")):
                    output.data["text/html"] = html
    banner = (
        f"<b>This chapter has not been run yet.</b> Choose <b>{escape(_RUN_ALL)}</b> in JupyterLab's menu. "
        "Until then, results are plain text, and there are no figures or panels."
    )
    data = {"text/html": _note(banner, "warning")}
    notebook.cells[0].outputs = [from_dict({"output_type": "display_data", "data": data, "metadata": {}})]


def page_for_lab(text: str, path: Path) -> str:
    return anchors.for_lab(directives.for_lab(text), path)


def chapter_for_site(text: str, path: Path) -> str:
    """Both ways, it is the notebook's JSON."""
    notebook = json.loads(text)
    notebook["cells"] = _without_additions(notebook["cells"])
    for cell, fold in _with_folds(notebook["cells"]):
        source = "".join(cell["source"])
        cell["source"] = _unfolded(source) if cell["cell_type"] == "code" else anchors.for_site(source, path)
        if fold:
            labels = {"code_prompt_show": fold.to_open, "code_prompt_hide": fold.to_close}
            cell["metadata"].setdefault("mystnb", {}).update(labels)
    return json.dumps(notebook)


def _for_site(app: Sphinx, page: str, source: list[str]) -> None:
    path = Path(app.env.doc2path(page))
    if path.suffix == ".md":
        source[0] = anchors.for_site(directives.for_site(source[0]), path)
    elif path.suffix == ".ipynb":
        source[0] = chapter_for_site(source[0], path)


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("source-read", _for_site, priority=200)  # after running.py has put in the outputs
    return {"parallel_read_safe": True}
