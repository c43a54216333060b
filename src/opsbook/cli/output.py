"""Print a result, as tables or as JSON, and show progress."""

import codecs
import io
import json
import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from ..text.display import Progress, printable


def _encode_anyhow(error: Any) -> tuple[str | bytes, int]:
    """Bytes that came in undecoded, as a name's do in the C locale, go out as they came. The rest is escaped."""
    try:
        return codecs.lookup_error("surrogateescape")(error)
    except UnicodeError:
        return codecs.backslashreplace_errors(error)


def with_names(text: str) -> str:
    """`printable`, but it keeps a file name that is UTF-8 in a locale that is not."""
    with suppress(UnicodeError):
        decoded = text.encode(errors="surrogateescape").decode()
        if printable(decoded) == decoded:
            return text
    return printable(text)


def prepare_streams() -> None:
    """A stream that was closed becomes a sink, and text that a console cannot encode is escaped."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            # This takes the free descriptor too, which a tensor file would otherwise get.
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
            os.set_inheritable(getattr(sys, name).fileno(), True)
    codecs.register_error("opsbook", _encode_anyhow)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="opsbook")


def flush_or_drop(stream: TextIO) -> None:
    """What cannot be written is dropped, or Python would try again at exit and change the status."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def tell(message: str) -> None:
    """A line on standard error. The command does not fail for want of a reader."""
    with suppress(OSError):
        print(f"opsbook: {with_names(message)}", file=sys.stderr)
    flush_or_drop(sys.stderr)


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
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal, and nothing anywhere else."""
    if not sys.stderr.isatty():
        yield lambda label, fraction: None
        return
    from rich import console, progress

    with progress.Progress(console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda label, fraction: bar.update(task, description=label, completed=fraction)
