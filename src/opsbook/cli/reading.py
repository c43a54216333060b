"""The commands that open the book."""

from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path

from ..hardware.display import printable
from ..hardware.spelling import parse_int
from ..site import building, serving


def book(options: Namespace) -> int:
    out, port = Path(options.out), parse_int("port", options.port, 0, 65535)
    # Take the port first: a build is too long to wait for news that it is busy.
    with serving.server_for(out, port) if options.serve else nullcontext() as server:
        building.build(out, overwrite=options.force)
        print(printable(f"The book is at {out / 'index.html'}"))
        if server:
            serving.serve(server)
    return 0


def lab(options: Namespace) -> int:
    folder = Path(options.folder)
    port = [] if options.port is None else [f"--port={parse_int('port', options.port, 0, 65535)}"]
    building.require_book_extra()
    for kept in building.copy_chapters(folder):
        print(printable(f"Kept your {kept}, which differs from this release's."), flush=True)
    serving.run_lab(folder, [*port, *options.extra])
