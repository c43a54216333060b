"""The commands that open the book."""

from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path

from ..site import building, serving
from ..text.display import printable
from ..text.spelling import parse_int
from .stopping import unwinding_on_signals


def book_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder for the site")
    parser.add_argument("--serve", action="store_true", help="then serve it on 127.0.0.1")
    parser.add_argument("--port", default="8000", help="the port to serve on (default 8000; 0 picks a free one)")
    parser.add_argument("--force", action="store_true", help="write into a folder that holds other files")


@unwinding_on_signals()
def book(options: Namespace) -> int:
    out, port = Path(options.out), parse_int("port", options.port, 0, 65535)
    # Take the port first: a build is too long to wait for news that it is busy.
    with serving.server_for(out, port) if options.serve else nullcontext() as server:
        building.build(out, overwrite=options.force)
        print(printable(f"The book is at {out / 'index.html'}"))
        if server:
            serving.serve(server)
    return 0


def lab_flags(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", default="opsbook-chapters", metavar="DIR", help="default opsbook-chapters")
    parser.add_argument("--port", help="the port to serve on")


def lab(options: Namespace) -> int:
    folder = Path(options.folder)
    port = [] if options.port is None else [f"--port={parse_int('port', options.port, 0, 65535)}"]
    building.require_book_extra()
    for kept in building.copy_chapters(folder):
        print(printable(f"Kept your {kept}, which differs from this release's."), flush=True)
    serving.run_lab(folder, [*port, *options.extra])
