from pathlib import Path

import pytest

from engine_pins.findings import InputError
from engine_pins.formats.pyproject import parse_pyproject, with_strings
from engine_pins.formats.text import decode

PATH = Path("/pyproject.toml")
TEXT = """\
[project]
name = "My_App"
description = "needs lib<2, # not a comment"
dependencies = [
    # "lib<2",
    'app==1.0',  # the engine
    # 2 drops a name that we import
    "lib<2",
    "win; sys_platform == \\"win32\\"",
]
optional-dependencies = { GPU = ["lib<2"] }

[dependency-groups]
test = ["pytest"]
dev = [{ include-group = "test" }, "ruff"]

[tool.uv]
# one wheel is broken
override-dependencies = ["numpy<2"]
"""


@pytest.mark.parametrize(
    "data",
    [TEXT.encode(), TEXT.replace("\n", "\r\n").encode("utf-8-sig"), TEXT.encode("utf-16")],
    ids=["plain", "bom-crlf", "utf-16"],
)
def test_each_requirement_has_its_line_and_reason_and_an_edit_keeps_the_rest(data):
    project = parse_pyproject(data, PATH)
    assert [(i.section, str(i.entry), i.entry.line, i.entry.reason) for i in project.declared] == [
        ("dependencies", "app==1.0", 6, "the engine"),
        ("dependencies", "lib<2", 8, "2 drops a name that we import"),
        ("dependencies", "win", 9, None),
        ("extra", "lib<2", 11, None),
        ("group", "pytest", 14, None),
        ("group", "ruff", 15, None),
        ("override", "numpy<2", 19, "one wheel is broken"),
    ]
    text = decode(data, PATH)
    keys = {str(item.entry): item.key for item in project.declared}
    edited = with_strings(text, {keys["app==1.0"]: "app==2.0", keys["ruff"]: "ruff>1"})
    expected = text.content.replace("app==1.0", "app==2.0").replace('"ruff"', '"ruff>1"')
    assert edited == text.encode(expected)


def test_groups_that_include_each_other_end():
    text = '[dependency-groups]\na = [{include-group = "B"}]\nb = [{include-group = "a"}]\n'
    assert parse_pyproject(text.encode(), PATH).included_groups("a") == ["a", "b"]


def test_all_problems_come_with_their_lines():
    text = '[project]\ndependencies = [\n"ok",\n"bad=1"]\n[dependency-groups]\ndev = "ruff"\n'
    with pytest.raises(InputError) as error:
        parse_pyproject(text.encode(), PATH)
    assert [problem.line for problem in error.value.problems] == [4, 6]
