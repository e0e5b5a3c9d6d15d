import io
import json
import sys
from typing import NamedTuple

import pytest

from medic.cli import main


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


def run(monkeypatch, capsys, args, stdin):
    capsys.readouterr()
    monkeypatch.setattr(sys, "argv", ["medic", *map(str, args)])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
    with pytest.raises(SystemExit) as ended:
        main()
    return Result(ended.value.code, *capsys.readouterr())
