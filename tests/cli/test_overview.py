import re
from importlib import metadata

import typer

from medic.cli.output import console
from medic.cli.root import app


def test_help_lists_every_command_once_in_the_order_of_adoption(medic):
    listed = re.findall(r"(?m)^  ([a-z]+)  ", medic("--help").out)
    assert sorted(listed) == sorted(typer.main.get_command(app).commands)
    assert listed.index("demo") < listed.index("init") < listed.index("approve")


def test_version_is_that_of_the_installed_package(medic):
    assert medic("--version") == (0, f"medic {metadata.version('vertex-medic')}\n", "")


def test_no_color_takes_the_colour_out_at_a_terminal(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    for setting, is_red in ("", True), ("1", False):
        monkeypatch.setenv("NO_COLOR", setting)
        console().print("failed", style="red")
        assert ("\x1b[31m" in capsys.readouterr().out) is is_red


def test_a_misspelt_command_is_answered_with_the_nearest(medic):
    code, _, err = medic("diagnos")
    assert code == 2
    assert "Did you mean 'diagnose'?" in err
