from medic.model.config import Config
from medic.model.section import Section


def sections_in(section):
    yield section
    for _, value in section:
        if isinstance(value, Section):
            yield from sections_in(value)


def test_the_defaults_are_what_validating_an_empty_section_gives():
    for section in sections_in(Config.defaults()):
        assert section == type(section).model_validate({})
