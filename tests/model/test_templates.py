from medic.model.templates import template_of


def times_read(*texts):
    read = []

    def fact(text):
        read.append(text)

    for text in texts:
        template_of(text)[fact]
    return read


def test_lines_that_differ_only_in_their_digits_are_read_once():
    assert times_read("step 12 é", "step 7 é", "step 98 é") == ["step 00 é", "step 0 é"]


def test_a_broken_character_stays_as_it_is():
    assert times_read("\ud800 1", "? 1") == ["\ud800 0", "? 0"]


def test_a_long_line_is_not_kept():
    assert len(times_read("x" * 5000, "short", "x" * 5000)) == 3
