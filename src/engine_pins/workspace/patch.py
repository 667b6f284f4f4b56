"""The staged edits as a patch."""

import difflib
import io
import os
from pathlib import Path

from engine_pins.formats.text import relative
from engine_pins.workspace.files import Files


def staged_patch(files: Files) -> bytes:
    """A unified diff that `git apply` takes. It is bytes, since each file keeps its encoding."""
    top = _repository_of(files.root)
    lines: list[bytes] = []
    for path, new in files.changed.items():
        # A write follows a link, and git refuses to patch through one.
        name = os.fsencode(relative(path.resolve(), top))
        lines += _file_patch(name, files.seen.get(path), new)
    return b"".join(lines)


def _repository_of(root: Path) -> Path:
    """`git apply` takes paths from the top of the checkout, and skips the others in silence."""
    root = root.resolve()
    for folder in (root, *root.parents):
        if (folder / ".git").exists():
            return folder
    return root


def _file_patch(name: bytes, old: bytes | None, new: bytes) -> list[bytes]:
    lines = [b"diff --git a/%s b/%s\n" % (name, name)]
    old_name = b"a/" + name
    if old is None:
        lines.append(b"new file mode 100644\n")
        old_name = b"/dev/null"
    old_lines = io.BytesIO(old or b"").readlines()
    new_lines = io.BytesIO(new).readlines()
    for line in difflib.diff_bytes(
        difflib.unified_diff, old_lines, new_lines, old_name, b"b/" + name
    ):
        lines.append(line)
        if not line.endswith(b"\n"):
            lines.append(b"\n\\ No newline at end of file\n")
    return lines
