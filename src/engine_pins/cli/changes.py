"""What moved in the locks, as text."""

from collections.abc import Iterable

from engine_pins.cli.render import table
from engine_pins.findings import Change


def changes_by_backend(changes: Iterable[Change]) -> str:
    """A section for each set of backends that share moves, the largest set first."""
    backends: dict[tuple[str, str | None, str | None], dict[str, Change]] = {}
    for change in changes:
        move = (change.package, change.old, change.new)
        backends.setdefault(move, {}).setdefault(change.backend or "default", change)
    sections: dict[tuple[str, ...], list[Change]] = {}
    for shared in backends.values():
        sections.setdefault(tuple(sorted(shared)), []).append(next(iter(shared.values())))
    ordered = sorted(sections, key=lambda names: (-len(names), names))
    return "\n\n".join(f"{', '.join(names)}:\n{_section(sections[names])}" for names in ordered)


def _pin(package: str, version: str) -> str:
    """A package from a URL or a path has that for its version."""
    return f"{package}=={version}" if version[0].isdigit() else f"{package} @ {version}"


def _section(changes: Iterable[Change]) -> str:
    import textwrap

    changes = sorted(changes, key=lambda change: change.package)
    moved = [item for item in changes if item.old and item.new and item.old != item.new]
    rows = [(item.package, f"{item.old} -> {item.new}", item.why or "") for item in moved]
    lists = {
        "added": [_pin(item.package, item.new) for item in changes if item.new and not item.old],
        "removed": [item.package for item in changes if not item.new],
        "new hashes or markers": [item.package for item in changes if item.old == item.new],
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
