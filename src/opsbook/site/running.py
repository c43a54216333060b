"""A Sphinx extension that runs the chapters side by side, and keeps their outputs until they could differ.

MyST-NB runs one notebook at a time, and its cache does not know that the package has changed.
"""

import json
import os
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.errors import SphinxError
from sphinx.util import logging

from ..files.atomic import replacing
from . import fingerprints

_MOST_KERNELS = 4


class ChapterFailed(SphinxError):
    category = "A chapter failed"


def _code_cells(notebook: Any) -> list[Any]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


class Runner:
    def __init__(self, app: Sphinx) -> None:
        self._config = app.config
        self._cache = Path(app.doctreedir).parent / "chapters"
        self._pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_KERNELS))
        self._runs: dict[str, Future[Any]] = {}
        self._stopping = False

    def start(self, app: Sphinx, env: BuildEnvironment, pages: list[str]) -> None:
        paths = {page: Path(env.doc2path(page)) for page in pages}
        chapters = [page for page, path in paths.items() if self._is_to_run(path)]
        kernels = {folder: fingerprints.of_kernel(folder) for folder in {paths[page].parent for page in chapters}}
        # Longest first, so that no core waits at the end. Before any has been timed, size stands for time.
        chapters.sort(key=lambda page: (self._kept(page).get("seconds", 0), paths[page].stat().st_size), reverse=True)
        for page in chapters:
            self._runs[page] = self._pool.submit(self._outputs_of, page, paths[page], kernels[paths[page].parent])
        pages[:] = [page for page in pages if page not in chapters] + chapters  # the others are read meanwhile

    def supply(self, app: Sphinx, page: str, source: list[str]) -> None:
        if page not in self._runs:
            return
        try:
            notebook = self._runs[page].result()
        except BaseException:
            self.stop()
            raise
        notebook.metadata.setdefault("mystnb", {})["execution_mode"] = "off"
        source[0] = json.dumps(notebook)

    def stop(self, *event: object) -> None:
        self._stopping = True
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _is_to_run(self, path: Path) -> bool:
        excluded = any(map(path.match, self._config.nb_execution_excludepatterns))
        return path.suffix == ".ipynb" and self._config.nb_execution_mode == "force" and not excluded

    def _kept(self, page: str) -> dict[str, Any]:
        try:
            return json.loads((self._cache / f"{page}.json").read_bytes())
        except (OSError, ValueError):
            return {}

    def _keep(self, page: str, record: dict[str, Any]) -> None:
        path = self._cache / f"{page}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial:
            partial.write_text(json.dumps(record))

    def _outputs_of(self, page: str, path: Path, kernel: str) -> Any:
        notebook = nbformat.reads(path.read_text(encoding="utf-8"), as_version=4)
        cells = _code_cells(notebook)
        code = [(cell.source, cell.metadata.get("tags")) for cell in cells]
        key = fingerprints.digest(kernel, code, notebook.metadata, self._config.nb_execution_timeout)
        kept = self._kept(page)
        if kept.get("key") == key:
            for cell, outputs in zip(cells, kept["outputs"], strict=True):
                cell.outputs = outputs
            logging.getLogger(__name__).info(f"{path.name} is unchanged")
            return notebook
        start = time.perf_counter()
        self._run(notebook, path)
        seconds = time.perf_counter() - start
        if fingerprints.of_kernel(path.parent) == kernel:  # or a file was edited during the run
            self._keep(page, {"key": key, "seconds": seconds, "outputs": [cell.outputs for cell in cells]})
        logging.getLogger(__name__).info(f"{path.name} ran in {seconds:.1f} s")
        return notebook

    def _run(self, notebook: Any, path: Path) -> None:
        def check(cell: Any, **ignored: object) -> None:
            if self._stopping:
                raise ChapterFailed("the build has stopped")
            if complaint := "".join(output.text for output in cell.outputs if output.get("name") == "stderr"):
                raise ChapterFailed(f"a cell of {path.name} wrote to stderr:\n{cell.source}\n\n{complaint}")

        client = NotebookClient(
            notebook,
            timeout=self._config.nb_execution_timeout,
            record_timing=False,
            store_widget_state=False,
            on_cell_executed=check,
        )
        try:
            client.execute(cwd=path.parent)
        except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
            raise ChapterFailed(f"{path.name}: {error}") from None


def _every_page(app: Sphinx, env: BuildEnvironment, *changes: set[str]) -> list[str]:
    """Sphinx would skip a page whose own file is unchanged, though the package that fills it has changed."""
    return sorted(env.found_docs)


def setup(app: Sphinx) -> dict[str, Any]:
    runner = Runner(app)
    app.connect("env-get-outdated", _every_page)
    app.connect("env-before-read-docs", runner.start)
    app.connect("source-read", runner.supply, priority=100)
    app.connect("build-finished", runner.stop)
    return {"parallel_read_safe": False}
