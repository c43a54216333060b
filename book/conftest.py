"""How nbval runs the chapters."""

from typing import Any

import pytest


def pytest_collectstart(collector: Any) -> None:
    """Compare each output's text. Its HTML says the same, in colours that may change."""
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html",)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: Any, items: list[Any]) -> None:
    """A notebook's cells share a kernel, so `--dist loadgroup` must give them to one worker."""
    if config.pluginmanager.hasplugin("xdist"):
        for item in items:
            if item.path.suffix == ".ipynb":
                item.add_marker(pytest.mark.xdist_group(item.path.stem))
