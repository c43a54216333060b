"""Serve the site, or JupyterLab, on the loopback address only."""

import os
import sys
from collections.abc import Sequence
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NoReturn

LOOPBACK = "127.0.0.1"
_LAB_OPTIONS = {
    "--ip": LOOPBACK,
    "--LabApp.default_url": "/lab/tree/index.ipynb",
    "--ServerApp.contents_manager_class": "opsbook.site.contents.Chapters",
}


class _Handler(SimpleHTTPRequestHandler):
    # Browsers refuse a module or WebAssembly of any other type, and some systems do not know these.
    extensions_map = {".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm"}  # noqa: RUF012

    def log_message(self, format: str, *args: Any) -> None:
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], ConnectionError):  # a browser that leaves a page hangs up
            super().handle_error(request, client_address)


def server_for(site: Path, port: int) -> ThreadingHTTPServer:
    try:
        return _Server((LOOPBACK, port), partial(_Handler, directory=str(site)))
    except OSError as error:
        raise ValueError(f"cannot serve on port {port} ({error.strerror}); choose another") from None


def serve(server: ThreadingHTTPServer) -> None:
    print(f"Serving the book at http://{LOOPBACK}:{server.server_port}/ (Ctrl-C stops it)", flush=True)
    server.serve_forever()


def run_lab(folder: Path, options: Sequence[str]) -> NoReturn:
    """Become JupyterLab, so that it gets this process's signals."""
    as_root = ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    # JupyterLab refuses an option that is given twice.
    given = {option.partition("=")[0] for option in options}
    ours = [f"{name}={value}" for name, value in _LAB_OPTIONS.items() if name not in given]
    os.chdir(folder)
    os.execv(sys.executable, [sys.executable, "-m", "jupyterlab", *dict.fromkeys([*ours, *as_root, *options])])
