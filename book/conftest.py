"""nbval compares each output's text. Its HTML says the same, in colours that may change, and is not stored."""

from typing import Any


def pytest_collectstart(collector: Any) -> None:
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html",)
