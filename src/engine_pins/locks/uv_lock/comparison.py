"""Findings for what differs between a project's files and its uv.lock."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from engine_pins.findings import Finding, listed
from engine_pins.formats.locks import Lock
from engine_pins.formats.toml import KeyLines
from engine_pins.formats.uv_record import UvRecord
from engine_pins.index.tools import UvLock
from engine_pins.locks.uv_lock.declarations import Declaration, mean_the_same
from engine_pins.locks.uv_lock.options import Difference
from engine_pins.workspace.files import Files

_HINT = "run `pins compile`, or `uv lock`"


@dataclass(frozen=True)
class Comparison:
    """Words each difference from one uv.lock, at the line that caused it."""

    lock: Lock
    record: UvRecord
    files: Files

    @property
    def name(self) -> str:
        return self.files.name(self.lock.path)

    def requirements(
        self,
        now: Iterable[Declaration],
        then: Iterable[Declaration],
        place: tuple[Path, tuple[str, ...]],
        kind: str = "requirement",
        extra: str = "",
    ) -> Iterator[Finding]:
        """`place` is the file and the key of the list, where a line that is gone is reported."""
        sides: dict[str, tuple[list[Declaration], list[Declaration]]] = {}
        for side, declarations in enumerate((now, then)):
            for item in declarations:
                sides.setdefault(item.entry.name, ([], []))[side].append(item)
        for package, (new, old) in sides.items():
            if mean_the_same(new, old, self.record.python_marker, extra):
                continue
            before = listed(map(str, old))
            if new:
                changed = _first_changed(new, old)
                made = f"with {before}" if old else "without it"
                message = f"the {kind} {changed} is new: {self.name} was made {made}"
                yield changed.entry.finding("stale-lock", "error", message, _HINT)
            else:
                message = f"the {kind} {before} is gone, but {self.name} was made with it"
                yield replace(self.at_key(*place, message), package=package, subject=package)

    def setting(self, path: Path, table: tuple[str, ...], difference: Difference) -> Finding:
        key, now, then = difference
        message = f"{key} is {_shown(now)}, but {self.name} has {_shown(then)}"
        return self.at_key(path, (*table, *key.split(".", 1)), message)

    def outside_setting(self, uv: UvLock, difference: Difference) -> Finding:
        """For a setting that a variable or a uv.toml may have given."""
        given = next(uv.settings(difference.key.partition(".")[0]), None)
        place = given.origin.place if given else None
        path = place if isinstance(place, Path) else uv.folder / "pyproject.toml"
        table = ("tool", "uv") if path.name == "pyproject.toml" else ()
        finding = self.setting(path, table, difference)
        if isinstance(place, str):
            return replace(finding, hint=f"that comes from {place}: unset it, or {_HINT}")
        return finding

    def at_key(self, path: Path, key: tuple[str, ...], message: str) -> Finding:
        if self.files.exists(path):
            line = KeyLines(self.files.text(path)).line(key)
        else:
            path, line = path.with_name("setup.py"), 1
        subject = ".".join(key) or None
        return Finding("stale-lock", "error", message, None, path, line, _HINT, subject=subject)


def _first_changed(new: Sequence[Declaration], old: Sequence[Declaration]) -> Declaration:
    known = {(str(item.entry), item.source) for item in old}
    return next((item for item in new if (str(item.entry), item.source) not in known), new[0])


def _shown(value: object) -> str:
    if isinstance(value, dict):
        value = [f"{key} {item}" for key, item in value.items()]
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    return "none" if value in (None, "") else str(value)
