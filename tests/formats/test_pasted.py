import pytest

from engine_pins.formats.pasted import as_typed, find_pasted, with_plain_spaces


@pytest.mark.parametrize(
    ("text", "typed", "shown", "hint"),
    [
        ("a\u00a0b", "a b", "U+00A0 (no-break space)", "type a plain space there"),
        ("a\u2013b", "a-b", "U+2013 (en dash)", "type `-` there"),
        ("a\u200bb", "ab", "U+200B (zero width space)", "delete that invisible character"),
        ("a\u22651", "a>=1", "U+2265 (greater-than or equal to)", "type `>=` there"),
    ],
)
def test_a_pasted_character_is_named_with_what_it_stands_for(text, typed, shown, hint):
    [pasted] = find_pasted(text)
    assert (pasted.offset, str(pasted), pasted.hint, as_typed(text)) == (1, shown, hint, typed)


def test_letters_of_other_languages_are_not_pasted():
    assert find_pasted("caf\u00e9 \u4e2d\u6587") == []


def test_plain_spaces_keep_every_offset():
    assert with_plain_spaces("a\u2009b\u200b\u2013") == "a b \u2013"
