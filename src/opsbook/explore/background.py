"""Work on an answer in a thread, so that a widget still hears its Stop button."""

import ctypes
import threading
from collections.abc import Callable, Iterator

from .panels import Answer

_PATIENCE_SECONDS = 1  # with an earlier job that is slow to end


class _Stopped(BaseException):
    """Not an Exception, so that a reader's `except Exception` does not swallow it."""


class Job:
    """After a pause, and after the job before it has ended, it hands each of the answers to `show`."""

    def __init__(
        self, answers: Iterator[Answer], show: Callable[[Answer], None], pause: float, earlier: "Job | None"
    ) -> None:
        self._stopping = threading.Event()
        self.lock = threading.Lock()  # held while it shows an answer, so that it is never stopped halfway
        self._working = False
        self._thread = threading.Thread(target=self._work, args=(answers, show, pause, earlier), daemon=True)
        self._thread.start()

    def _work(
        self, answers: Iterator[Answer], show: Callable[[Answer], None], pause: float, earlier: "Job | None"
    ) -> None:
        if earlier:
            earlier.wait(_PATIENCE_SECONDS)
        self._stopping.wait(pause)
        try:
            with self.lock:
                if self._stopping.is_set():
                    return
                self._working = True
            try:
                self._show_each(answers, show)
            finally:
                with self.lock:
                    self._working = False
        except _Stopped:
            pass

    def _show_each(self, answers: Iterator[Answer], show: Callable[[Answer], None]) -> None:
        for answer in answers:
            with self.lock:
                if self._stopping.is_set():
                    return
                show(answer)

    def wait(self, seconds: float) -> None:
        self._thread.join(seconds)

    def stop(self) -> None:
        """When this returns, no more answers are shown. It ends an endless loop too, as Ctrl-C would."""
        with self.lock:
            if self._working and not self._stopping.is_set():
                thread = ctypes.c_ulong(self._thread.ident or 0)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(_Stopped))
            self._stopping.set()
