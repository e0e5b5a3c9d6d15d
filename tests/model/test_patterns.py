import gc
import re
from importlib import import_module
from pathlib import Path

import pytest

from medic.model.patterns import Regex


def test_a_pattern_is_compiled_when_it_is_first_used():
    broken = Regex("(")
    assert broken.pattern == "("
    with pytest.raises(re.error):
        broken.search("text")


def test_a_pattern_keeps_its_flags():
    assert Regex("oom", re.IGNORECASE).findall("OOM, oom") == ["OOM", "oom"]


def test_every_pattern_of_the_bot_compiles():
    root = Path(__file__).parents[2]
    for package in ("medic", "handlers", "playbooks"):
        for path in (root / package).rglob("*.py"):
            if "Regex(" in path.read_text():
                import_module(".".join(path.relative_to(root).with_suffix("").parts))
    gc.unfreeze()  # Or the patterns that were imported with the tests are not listed.
    patterns = [each for each in gc.get_objects() if type(each) is Regex and each.pattern != "("]
    gc.freeze()
    assert len(patterns) > 100
    for each in patterns:
        each.search("")
