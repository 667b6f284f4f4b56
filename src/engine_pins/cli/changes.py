"""What moved in the locks, as text."""

from collections.abc import Iterable
from pathlib import Path

from engine_pins.cli.render import count, table
from engine_pins.findings import Change
from engine_pins.formats.text import relative


def changes_by_backend(changes: Iterable[Change]) -> str:
    """A section for each backend, or for several that moved alike."""
    by_backend: dict[str, dict[tuple[str, str | None, str | None], Change]] = {}
    for change in changes:
        moves = by_backend.setdefault(change.backend or "default", {})
        moves.setdefault((change.package, change.old, change.new), change)
    sections: dict[str, list[str]] = {}
    for backend, moves in by_backend.items():
        sections.setdefault(_section(moves.values()), []).append(backend)
    return "\n\n".join(f"{', '.join(names)}:\n{text}" for text, names in sections.items())


def written_line(paths: Iterable[Path], root: Path, verb: str = "Wrote") -> str:
    names = [relative(path, root) for path in paths]
    return f"{verb} {count(len(names), 'file')}: {', '.join(names)}"


def _section(changes: Iterable[Change]) -> str:
    import textwrap

    changes = sorted(changes, key=lambda change: change.package)
    moved = [item for item in changes if item.old and item.new and item.old != item.new]
    rows = [(item.package, f"{item.old} -> {item.new}", item.why or "") for item in moved]
    lists = {
        "added": [f"{item.package}=={item.new}" for item in changes if not item.old],
        "removed": [item.package for item in changes if not item.new],
        "new hashes": [item.package for item in changes if item.old == item.new],
    }
    lines = [
        textwrap.fill(
            f"{label}: {', '.join(names)}",
            width=100,
            initial_indent="  ",
            subsequent_indent="    ",
            break_on_hyphens=False,
            break_long_words=False,
        )
        for label, names in lists.items()
        if names
    ]
    return "\n".join(filter(None, [table(rows, indent="  "), *lines]))
