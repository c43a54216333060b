"""A saved panel names the kernel that it lives in, so that `opsbook lab` can tell whether it still works."""

import psutil  # type: ignore[import-untyped,unused-ignore]

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def _name_of(process: psutil.Process) -> str:
    return f"{process.pid} {process.create_time():.0f}"  # a process number alone may be used again


def this_kernel() -> str:
    return _name_of(psutil.Process())


def is_running(kernel: str | None) -> bool:
    if kernel is None:  # saved by an earlier release
        return False
    try:
        return _name_of(psutil.Process(int(kernel.split()[0]))) == kernel
    except (psutil.Error, ValueError):
        return False
