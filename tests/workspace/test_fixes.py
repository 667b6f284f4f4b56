import pytest

from engine_pins.findings import Finding, Replacement
from engine_pins.workspace.files import Files
from engine_pins.workspace.fixes import stage_fixes


def finding(path, *spans):
    fix = tuple(Replacement(path, *span) for span in spans)
    return Finding("broken-import", "error", str(spans), fix=fix or None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_fix_keeps_the_encoding_and_the_newlines(project, encoding, newline):
    def saved(text):
        return text.replace("\n", newline).encode(encoding)

    path = project.write({"a.py": saved("# é\né = old  # why")}).root / "a.py"
    files = Files(project.root)
    stage_fixes([finding(path, (2, 5, 2, 8, "(\nnew)"))], files)
    assert files.changed == {path: saved("# é\né = (\nnew)  # why")}


def test_a_fix_that_overlaps_another_is_left_whole(project):
    path = project.write({"a.py": "one two three"}).root / "a.py"
    first = finding(path, (1, 1, 1, 4, "1"))
    sharing = finding(path, (1, 1, 1, 4, "1"), (1, 5, 1, 8, "2"))
    clashing = finding(path, (1, 9, 1, 14, "3"), (1, 2, 1, 3, "x"))
    files = Files(project.root)
    assert stage_fixes([first, finding(path), sharing, clashing], files) == [first, sharing]
    assert files.changed == {path: b"1 2 three"}
