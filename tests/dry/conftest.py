from types import SimpleNamespace

import pytest

from opsbook import DryRun


@pytest.fixture
def launched():
    """Runs `body(core, t)` with an input t.x, an output t.y, a workspace t.w, and two buffers t.a and t.b.

    Each has 64 float32 elements. Unless `whole` is false, core 0 first writes all of y.
    """

    def launch(body, *, chip="910B", blocks=1, whole=True, ignore=(), **options):
        run = DryRun(chip, **options)
        t = SimpleNamespace(run=run, x=run.input("x", [64], "float32"), y=run.output("y", [64], "float32"))
        t.w = run.workspace(256, "float32")

        def kernel(core):
            t.a, t.b = core.init_buffer("a", 256, "float32"), core.init_buffer("b", 256, "float32")
            if whole and core.index == 0:
                core.write(t.y, 64)
            body(core, t)

        return run.launch(kernel, blocks, ignore=ignore)

    return launch
