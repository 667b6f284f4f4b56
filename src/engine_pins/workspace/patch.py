"""The staged edits as a patch."""

import io
import os
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path

from engine_pins.findings import redact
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
    return _redacted(b"".join(lines))


def _repository_of(root: Path) -> Path:
    """`git apply` takes paths from the top of the checkout, and skips the others in silence."""
    root = root.resolve()
    for folder in (root, *root.parents):
        if (folder / ".git").exists():
            return folder
    return root


def _file_patch(name: bytes, old: bytes | None, new: bytes) -> list[bytes]:
    lines = [b"diff --git a/%s b/%s\n" % (name, name)]
    if old is None:
        lines += [b"new file mode 100644\n", b"--- /dev/null\n"]
    else:
        lines.append(b"--- a/%s\n" % name)
    lines.append(b"+++ b/%s\n" % name)
    return lines + _hunks(io.BytesIO(old or b"").readlines(), io.BytesIO(new).readlines())


def _hunks(old: list[bytes], new: list[bytes]) -> list[bytes]:
    # A redacted line no longer matches the file, so keep credentials out of the context.
    context = 1 if _has_credential(old) else 3
    lines = []
    for steps in SequenceMatcher(None, old, new).get_grouped_opcodes(context):
        action, old_start, old_end, _, _ = steps[0]
        if action == "equal" and _has_credential(old[old_start:old_end]):
            # git needs context below a change, but none above it.
            steps = steps[1:]
        _, old_start, _, new_start, _ = steps[0]
        _, _, old_end, _, new_end = steps[-1]
        lines.append(b"@@ -%s +%s @@\n" % (_span(old_start, old_end), _span(new_start, new_end)))
        for action, old_start, old_end, new_start, new_end in steps:
            if action == "equal":
                lines += _marked(b" ", old[old_start:old_end])
            else:
                lines += _marked(b"-", old[old_start:old_end])
                lines += _marked(b"+", new[new_start:new_end])
    return lines


def _span(start: int, end: int) -> bytes:
    """An empty span is given by the line above it."""
    first_line = start + 1 if end > start else start
    return b"%d,%d" % (first_line, end - start)


def _marked(mark: bytes, lines: Sequence[bytes]) -> list[bytes]:
    marked = [mark + line for line in lines]
    if marked and not marked[-1].endswith(b"\n"):
        marked.append(b"\n\\ No newline at end of file\n")
    return marked


def _has_credential(lines: Sequence[bytes]) -> bool:
    data = b"".join(lines)
    return _redacted(data) != data


def _redacted(data: bytes) -> bytes:
    return redact(data.decode("latin-1")).encode("latin-1")
