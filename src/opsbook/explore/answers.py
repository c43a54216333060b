"""A problem's answer, folded away. JupyterLab opens a collapsed output whenever its cell is run."""

import os
from contextlib import ExitStack
from html import escape
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import display
from IPython.utils.capture import capture_output

from ..search.links import STATIC_SITE

SHOW_THE_ANSWER = "Show the answer"


def folded(html: str, label: str) -> str:
    return f'<details><summary style="cursor:pointer"><b>{escape(label)}</b></summary>{html}</details>'


def _html(data: dict[str, Any]) -> str:
    """One output, from the richest of its forms. `data` has them by MIME type."""
    if "text/html" in data:
        return data["text/html"]
    if "image/png" in data:
        return f'<img alt="{escape(data["text/plain"])}" src="data:image/png;base64,{data["image/png"]}">'
    return f"<pre>{escape(data['text/plain'])}</pre>"


def fold_answer(*, label: str = SHOW_THE_ANSWER) -> None:
    """Hide what the rest of this cell prints and shows, until the reader clicks on ``label``. Errors stay in view."""
    shell = get_ipython()
    if shell is None or os.environ.get(STATIC_SITE):  # the site folds the whole cell
        return
    capturing = ExitStack()  # it stays open until the cell has ended
    captured = capturing.enter_context(capture_output(stderr=False))

    def show_folded(result: object) -> None:
        shell.events.unregister("post_run_cell", show_folded)
        capturing.close()
        outputs = [output.data for output in captured.outputs]
        if captured.stdout:
            outputs.insert(0, {"text/plain": captured.stdout.rstrip()})
        text = "\n".join(output["text/plain"] for output in outputs)
        html = "".join(_html(output) for output in outputs)
        display({"text/plain": text, "text/html": folded(html, label)}, raw=True)

    shell.events.register("post_run_cell", show_folded)
