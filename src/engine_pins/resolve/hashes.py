"""uv copies the hashes of an old lock unchecked. So it gets none, and we put them back."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from engine_pins.formats.entry import Entry
from engine_pins.formats.requirements import parse_requirements_text
from engine_pins.formats.text import Edit, Text, splice

_HASHES = r"(?:(?:\s|\\\n)+--hash[= ]\S+)+"


def without_hashes(lock: str) -> str:
    return re.sub(_HASHES, "", lock)


def with_locked_hashes(
    lock: str, path: Path, pins: Iterable[Entry], renewed: Collection[str] = ()
) -> str:
    """uv's output, in which a pin that stayed keeps its hashes unless the index has none of them.

    So a file that an index adds to a release changes no lock, and one that it replaces shows.
    """
    locked = {(pin.name, pin.version): pin.hashes for pin in pins if pin.name not in renewed}
    edits = []
    for entry in parse_requirements_text(Text(lock), path).entries:
        old = locked.get((entry.name, entry.version)) if entry.version else None
        written = re.compile(_HASHES).search(lock, entry.start, entry.end)
        if old and written and not contradict(old, entry.hashes):
            options = "".join(f" \\\n    --hash={value}" for value in sorted(old))
            edits.append(Edit(*written.span(), options))
    return splice(lock, edits)


def contradict(first: Collection[str], second: Collection[str]) -> bool:
    """Whether two lists of hashes can be compared, and share no file."""

    def kinds(hashes: Collection[str]) -> set[str]:
        return {value.partition(":")[0] for value in hashes}

    return bool(kinds(first) & kinds(second)) and set(first).isdisjoint(second)
