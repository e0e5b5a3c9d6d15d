import re

import pytest

from medic.model.patterns import Regex


def test_a_pattern_is_compiled_when_it_is_first_used():
    broken = Regex("(")
    assert broken.pattern == "("
    with pytest.raises(re.error):
        broken.search("text")


def test_a_pattern_keeps_its_flags():
    assert Regex("oom", re.IGNORECASE).findall("OOM, oom") == ["OOM", "oom"]
