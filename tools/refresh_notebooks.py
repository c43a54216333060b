"""Run notebooks, and store the outputs that nbval compares: text, but no HTML, images or widget state."""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from opsbook.files.atomic import replacing

IGNORED_BY_NBVAL = ("text/html", "image/png", "image/jpeg", "application/vnd.jupyter.widget-view+json")


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    client = NotebookClient(notebook, timeout=120, record_timing=False, store_widget_state=False, coalesce_streams=True)
    client.execute(cwd=path.parent)
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec, "language_info": {"name": "python"}}
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if "data" in output:
                output.data = {kind: data for kind, data in output.data.items() if kind not in IGNORED_BY_NBVAL}
                output.metadata = {}
    with replacing(path) as partial:
        nbformat.write(notebook, partial)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(name, flush=True)
        refresh(Path(name))
