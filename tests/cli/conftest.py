import io
import json
import sys

import pytest

from kubeqty._cli._commands import run


@pytest.fixture
def kubeqty(capfd, monkeypatch):
    def invoke(*arguments, stdin=b""):
        data = stdin if isinstance(stdin, bytes) else json.dumps(stdin).encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        monkeypatch.setenv("COLUMNS", "80")
        return run([str(each) for each in arguments]), *capfd.readouterr()

    return invoke
