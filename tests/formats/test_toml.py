from pathlib import Path

import pytest

from engine_pins.findings import InputError
from engine_pins.formats.text import Text
from engine_pins.formats.toml import KeyLines, load_toml

DOCUMENT = '''\
note = """
[fake]
key = "in a string" \\"""
"""
[a."b.c"]  # ]
when = 2026-09-15 10:00:00Z
paths = [  # "two.txt" is next
  "not-two.txt",
  'two.txt',
  ["nested"]
]
x . y = 1.5
[[rule]]
[[rule]]
code = "\\u0061"
[[rule.indexes]]
list = [
  { url = "a", sub = { deep = [] } },
  { url = "b" },
]
last = true
'''


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("key", "containing", "line"),
    [
        (("fake", "key"), None, 1),
        (("a", "b.c", "absent"), None, 5),
        (("a", "b.c", "paths"), "two.txt", 9),
        (("a", "b.c", "paths"), "nest", 10),
        (("a", "b.c", "paths", 1), None, 9),
        (("a", "b.c", "x", "y"), None, 12),
        (("rule", 1), "a", 15),
        (("rule", 1, "indexes", 0, "list", 1, "url"), None, 19),
        (("rule", 1, "indexes", 0, "last"), None, 21),
    ],
)
def test_the_line_of_a_key(key, containing, line, newline):
    text = Text(DOCUMENT.replace("\n", newline))
    assert "fake" not in load_toml(text, Path("a.toml"))
    assert KeyLines(text).line(key, containing) == line


@pytest.mark.parametrize(
    ("content", "line", "said"),
    [
        ("a = 1\nb = \n", 2, "not valid TOML"),
        ("a = 1\nb = [\n", 2, "not valid TOML"),
        ("a = " + "[" * 100_000, 1, "too deep"),
        ("a = 1\n" + "b." * 100_000 + "c = 1", 2, "over 64 parts"),
    ],
    ids=["no value", "cut short", "deep array", "deep key"],
)
def test_bad_toml_is_refused_at_its_line(content, line, said):
    with pytest.raises(InputError, match=said) as raised:
        load_toml(Text(content), Path("a.toml"))
    assert raised.value.problems[0].line == line
