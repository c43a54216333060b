"""What the tests do with a panel's widget, in place of a reader in JupyterLab."""

import time


def type_into(widget, **values):
    for name, value in values.items():
        widget.controls[name].set_state({"value": value})  # as a message from the browser does


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
