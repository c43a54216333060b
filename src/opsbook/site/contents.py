"""How `opsbook lab` hands a saved chapter to JupyterLab."""

from typing import Any

from jupyter_server.services.contents.largefilemanager import AsyncLargeFileManager

from ..explore.kernels import WIDGET_VIEW, is_running
from .editions import panel_stand_in


def replace_dead_panels(notebook: Any) -> None:
    """A widget lives in its kernel. Once that has ended, JupyterLab would only say "model not found"."""
    for cell in notebook["cells"]:
        for output in cell.get("outputs", ()):
            data = output.get("data", {})
            note = panel_stand_in(data.get("text/plain", ""))
            if note and WIDGET_VIEW in data and not is_running(data[WIDGET_VIEW].get("kernel")):
                del data[WIDGET_VIEW]
                data["text/html"] = note


class Chapters(AsyncLargeFileManager):
    async def get(self, *args: Any, **options: Any) -> Any:
        model = await super().get(*args, **options)  # type: ignore[no-untyped-call]
        if model["type"] == "notebook" and model["content"]:
            replace_dead_panels(model["content"])
        return model
