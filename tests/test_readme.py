import re
import shlex

import pytest
from support import ROOT

from opsbook.cli import main

README = (ROOT / "README.md").read_text(encoding="utf-8")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", README, re.DOTALL)[1]


@pytest.mark.slow
def test_the_hunt_prints_what_is_shown(capsys):
    command, shown = block("console").split("\n", 1)
    assert main(shlex.split(command)[2:]) == 1
    assert capsys.readouterr().out.startswith(shown)


@pytest.mark.slow
def test_the_python_example(capsys):
    exec(block("python"), {})
    assert "9 elements: copy(n=9)" in capsys.readouterr().out
