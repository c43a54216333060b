"""Let a command that is told to stop clean up, as it does after Ctrl-C."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Stopped(KeyboardInterrupt):
    """Its argument is the signal's number."""


def _replaceable_handlers() -> dict[int, Any]:
    """By signal. Only the main thread may set handlers, and what nohup ignores stays ignored."""
    if threading.current_thread() is not threading.main_thread():
        return {}
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    handlers = {number: signal.getsignal(number) for number in numbers}
    return {number: handler for number, handler in handlers.items() if handler not in (signal.SIG_IGN, None)}


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    def stop(number: int, frame: Any) -> None:
        for each in previous:  # a second signal must not cut the clean-up short
            signal.signal(each, signal.SIG_IGN)
        raise Stopped(number)

    previous = _replaceable_handlers()
    try:
        for number in previous:
            signal.signal(number, stop)
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
