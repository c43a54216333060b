"""Print a result, as tables or as JSON, and show progress."""

import json
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


def _strict(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become strings."""
    if isinstance(value, dict):
        return {str(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _plain(value: Any) -> Any:
    """A reader's own fields may hold anything."""
    return _strict(value.tolist()) if hasattr(value, "tolist") else str(value)


def show(result: object, data: dict[str, Any], as_json: bool) -> None:
    print(json.dumps(_strict(data), indent=2, default=_plain) if as_json else result)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """A bar on a terminal, and nothing anywhere else."""
    if not sys.stderr.isatty():
        yield lambda label, fraction: None
        return
    from rich import console, progress

    with progress.Progress(console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda label, fraction: bar.update(task, description=label, completed=fraction)
