from rich.cells import cell_len

from medic.cli.labels import labelled_lines


def laid_out(rows, width):
    return ["".join(each) for each in labelled_lines(rows, 6, width)]


def test_a_text_is_wrapped_beside_its_label_and_a_repeated_label_is_shown_once():
    rows = [("Advice", "Lower the batch size with --batch-size."), ("Advice", "Or not."), ("A", "")]
    assert laid_out(rows, 40) == [
        "Advice  Lower the batch size with",
        "        --batch-size.",
        "        Or not.",
        "A",
    ]


def test_wide_characters_and_long_words_stay_within_the_width():
    text = "x" * 45 + "\N{CJK UNIFIED IDEOGRAPH-4E2D}" * 45
    for width in (40, 41):
        lines = laid_out([("Where", text)], width)
        assert max(map(cell_len, lines)) <= width
        assert "".join(line[8:] for line in lines) == text
