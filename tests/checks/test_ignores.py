import pytest

from engine_pins.checks.ignores import apply_ignores
from engine_pins.findings import Finding, Report
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Ignore, Workspace


def silenced(root, name="locks/cpu.txt", line=1, ignores=()):
    finding = Finding("yanked", "warning", "…", "my-lib", root / name, line)
    workspace = Workspace(root, ignores=tuple(ignores))
    return not apply_ignores(Report((finding,)), workspace, Files(root)).findings


@pytest.mark.parametrize(
    ("text", "line", "expected"),
    [
        ("a==1  # pins: ignore[yanked]\n", 1, True),
        ("a==1  # we need it; pins: ignore[expired, yanked]", 1, True),
        ("a==1 \\\n  --hash=sha256:00  # pins: ignore[yanked]\n", 1, True),
        ("# pins: ignore[yanked]\n# why\nRUN x \\\n  --flag\n", 4, True),
        ("a==1  # pins: ignore[expired]\n", 1, False),
        ("a==1  # pins: ignore[yanked-too]\n", 1, False),
        ("a==1  # pins: ignore[yanked]\nb==1\n", 2, False),
        ("a==1\nb==1  # pins: ignore[yanked]\n", 1, False),
        ("# pins: ignore[yanked]\n\na==1\n", 3, False),
    ],
)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_a_comment_silences_its_own_statement(project, text, line, expected, encoding, newline):
    project.write({"locks/cpu.txt": text.replace("\n", newline).encode(encoding)})
    assert silenced(project.root, line=line) is expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, True),
        ({"package": "My_Lib"}, True),
        ({"package": "other"}, False),
        ({"path": "locks/*.txt"}, True),
        ({"path": "./locks/cpu.txt"}, True),
        ({"path": "**/cpu.txt"}, True),
        ({"path": "locks/cuda*"}, False),
        ({"package": "my-lib", "path": "other/*"}, False),
        ({"code": "expired"}, False),
    ],
)
def test_a_table_must_match_in_every_field(project, fields, expected):
    ignore = Ignore(**{"code": "yanked", "reason": "fine", **fields})
    assert silenced(project.root, ignores=[ignore]) is expected
