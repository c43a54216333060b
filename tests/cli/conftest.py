import json
import shlex

import pytest

from opsbook.cli import main


@pytest.fixture
def opsbook(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(line, status=0):
        """Standard output, as JSON if that was asked for; or the message, for status 2."""
        assert main(shlex.split(line)) == status, capsys.readouterr()
        out, err = capsys.readouterr()
        if status == 2:
            assert err.startswith("opsbook: ")
            assert err.count("\n") == 1
            return err
        return json.loads(out, parse_constant=pytest.fail) if "--json" in line else out

    return call
