from importlib.resources import files

import pytest
import yaml

from medic.diagnosis.advice.rule_files import items_in


@pytest.mark.parametrize(
    ("package", "folder"),
    [("medic.diagnosis.logs", "signatures"), ("medic.diagnosis.advice", "tips")],
)
def test_the_files_are_read_exactly_as_pyyaml_reads_them(package, folder):
    paths = sorted((files(package) / folder).glob("*.yaml"))
    expected = [item for path in paths for item in yaml.safe_load(path.read_bytes())]
    assert expected
    # Unlike ==, this tells 1 from True, and sees the order of keys.
    assert list(map(repr, items_in(package, folder))) == list(map(repr, expected))
