"""Bring _build/html up to date."""

import sys
from pathlib import Path

from opsbook.cli.stopping import Stopped, unwinding_on_signals
from opsbook.site import building

if __name__ == "__main__":
    try:
        with unwinding_on_signals():
            site = building.update(Path(__file__).resolve().parent.parent)
    except ValueError as error:
        sys.exit(str(error))
    except Stopped as stop:
        sys.exit(128 + stop.args[0])
    print(f"The book is up to date in {site}")
