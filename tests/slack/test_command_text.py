import pytest

from medic.errors import InputError
from medic.slack import command_text


@pytest.mark.parametrize(
    ("sent", "verb", "rest"),
    [
        ("", "", ""),
        ("  *Status*.", "status", ""),
        ("`/medic pause`\u00a0a &amp;lt; b &lt;c&gt;\nd", "pause", "a &lt; b <c> d"),
        ("diagnose <https://a.test/j?x=1&amp;y=2|the job>", "diagnose", "https://a.test/j?x=1&y=2"),
        ("snooze name:<http://model.ai|model.ai>", "snooze", "name:model.ai"),
        ("pause ask <@U1|ada> in <#C1|ml> <!here>", "pause", "ask @ada in #ml @here"),
        ("--help", "help", ""),
    ],
)
def test_slacks_markup_is_taken_off(sent, verb, rest):
    assert command_text.read(sent) == (verb, rest)


def test_quotes_hold_a_word_together_and_an_apostrophe_is_text():
    rest = command_text.read("snooze name:\u201cmy model\u201d Ada\u2019s and Ben's \"odd").rest
    assert command_text.words(rest) == ["name:my model", "Ada's", "and", "Ben's", '"odd']


@pytest.mark.parametrize("text", ["--name a", "\u2014NAME=a", "name:a", "Name: a", "name=a"])
def test_an_option_is_spelt_as_at_a_terminal_or_on_a_phone(text):
    words = [*command_text.words(text), "more"]
    assert (command_text.take_option(words, ["name"]), words) == (("name", "a"), ["more"])


@pytest.mark.parametrize("text", ["--nmae a", "--name"])
def test_a_broken_option_is_refused(text):
    with pytest.raises(InputError):
        command_text.take_option(command_text.words(text), ["name"])
