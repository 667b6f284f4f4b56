"""Where a project's uv settings differ from those that its uv.lock records."""

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from engine_pins.checks.uv_record import Table, UvRecord
from engine_pins.formats.entry import normalise
from engine_pins.formats.implication import ALWAYS, implies
from engine_pins.formats.pyproject import table_at
from engine_pins.formats.target import Target

# By setting, the lock's name for it, and the values that a lock leaves out.
_MODES = {
    "resolution": ("resolution-mode", ("highest",)),
    "prerelease": ("prerelease-mode", ("if-necessary-or-explicit", "if-necessary")),
    "fork-strategy": ("fork-strategy", ("requires-python",)),
}
_MARKERS = {"environments": "supported-markers", "required-environments": "required-markers"}


class Moved(NamedTuple):
    key: str
    now: str
    then: str


def moved_options(settings: Table, record: UvRecord, names: Collection[str]) -> Iterator[Moved]:
    """Only those that are set: a flag or the user's own uv.toml may have given the others."""
    options = table_at(record.settings, "options")
    for key, (name, usual) in _MODES.items():
        now, then = settings.get(key), options.get(name)
        if now not in (None, then) and not (then is None and now in usual):
            yield Moved(key, str(now), str(then or usual[0]))
    cutoffs = [("exclude-newer", settings.get("exclude-newer"), options.get("exclude-newer"))]
    recorded = table_at(options, "exclude-newer-package")
    cutoffs += [
        (f"exclude-newer-package.{name}", cutoff, recorded.get(normalise(name)))
        for name, cutoff in table_at(settings, "exclude-newer-package").items()
        if normalise(name) in names
    ]
    for key, now, then in cutoffs:
        if now and _cutoff_moved(str(now), str(then or "")):
            yield Moved(key, str(now), str(then or "no cut-off"))


def moved_scope(table: Table, record: UvRecord) -> Iterator[Moved]:
    """What only `[tool.uv]` can say, so that its removal shows too."""
    for key, name in _MARKERS.items():
        now, then = _texts(table.get(key)), _texts(record.settings.get(name))
        if not _same_environments(now, then, record.python_marker):
            yield Moved(key, _shown(now), _shown(then))
    excluded = table.get("exclude-dependencies"), record.manifest.get("excludes")
    now, then = (sorted({*map(normalise, _texts(names))}) for names in excluded)
    if now != then:
        yield Moved("exclude-dependencies", _shown(now), _shown(then))


def _texts(value: object) -> list[str]:
    return [
        item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)
    ]


def _shown(items: list[str]) -> str:
    return ", ".join(items) or "none"


def _same_environments(one: list[str], other: list[str], python: str) -> bool:
    """uv respells them, and drops what `requires-python` says already."""
    if one == other or "~=" in "".join(one):
        return True
    first, second = (" or ".join(f"({it})" for it in side) or ALWAYS for side in (one, other))
    try:
        return all(
            implies(f"({given}) and {python}", claim, Target())
            for given, claim in ((first, second), (second, first))
        )
    except ValueError:
        return False


def _cutoff_moved(written: str, recorded: str) -> bool:
    try:
        wanted = datetime.fromisoformat(written)
    except ValueError:
        # A span such as "7 days".
        return not recorded
    try:
        locked = datetime.fromisoformat(recorded)
    except ValueError:
        return True
    if wanted.tzinfo and locked.tzinfo:
        return wanted != locked
    # uv takes a bare date for the end of that day, wherever the lock was made.
    end_of_day = wanted.replace(tzinfo=None) + timedelta(days=1)
    return abs(locked.replace(tzinfo=None) - end_of_day) > timedelta(hours=14)
