"""Make the book's files ready for JupyterLab. A chapter is also run, and keeps the text that nbval compares."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from opsbook.files.atomic import replacing
from opsbook.site import editions


def refreshed_chapter(path: Path) -> str:
    notebook = nbformat.read(path, as_version=4)
    editions.chapter_for_lab(notebook, path)
    client = NotebookClient(notebook, timeout=300, record_timing=False, store_widget_state=False, coalesce_streams=True)
    client.execute(cwd=path.parent)
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec, "language_info": {"name": "python"}}
    editions.store_outputs(notebook)
    return nbformat.writes(notebook) + "\n"


def refresh(path: Path) -> bool:
    try:
        if path.suffix == ".ipynb":
            text = refreshed_chapter(path)
        else:
            text = editions.page_for_lab(path.read_text(encoding="utf-8"), path)
    except (ValueError, CellExecutionError) as error:
        print(f"{path} is left as it was: {error}", file=sys.stderr, flush=True)
        return False
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")
    print(path, flush=True)
    return True


if __name__ == "__main__":
    paths = [Path(name) for name in sys.argv[1:]]
    refreshed = [refresh(path) for path in paths if path.suffix != ".ipynb"]  # these import, so no threads
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        refreshed += pool.map(refresh, [path for path in paths if path.suffix == ".ipynb"])
    sys.exit(0 if all(refreshed) else 1)
