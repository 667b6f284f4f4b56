"""A bump as the description of its pull request."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path

from engine_pins.findings import Change, Finding
from engine_pins.formats.markdown import code, escape, prose, table
from engine_pins.formats.text import relative
from engine_pins.upgrade.moves import Move
from engine_pins.upgrade.plan import Plan

# GitHub refuses a description of over 65,536 characters.
MAX_LIST_CHARACTERS = 12_000
_SAID_BY_EDITS = ("blocker", "bound-added")


def render_report(plan: Plan, root: Path) -> str:
    """The verdict, then what moved and why, the work that remains, and what wasn't checked."""
    errors, warnings, notes = (
        [finding for finding in plan.report.findings if finding.severity == severity]
        for severity in ("error", "warning", "note")
    )
    explained = {move.package for move in plan.moves if move.reason}
    notes = [n for n in notes if n.code not in _SAID_BY_EDITS or n.package not in explained]
    defaults = [note for note in notes if note.code == "default-changed"]
    sections = {
        "Version changes": "" if plan.blocked else _version_changes(plan.report.changes),
        "Edits that it would make" if plan.blocked else "Edits": _edits(plan.moves, root),
        "Fixed": _findings(plan.fixed, root, bullet="- [x]"),
        "What stands in the way" if plan.blocked else "Remaining work": _findings(
            [*_by_place(errors), *_by_place(warnings)], root, bullet="- [ ]"
        ),
        "Defaults that changed": _findings(defaults, root, bullet="-"),
        "Notes": _findings([note for note in notes if note not in defaults], root, bullet="-"),
        "Not checked": _listed(list(_unchecked(plan))),
        "Files": ""
        if plan.blocked
        else _listed([f"- {code(relative(p, root))}" for p in plan.files]),
    }
    origin = f" from {' and '.join(plan.old)}" if plan.old else ""
    parts = [
        f"# {escape(f'Bump {plan.package}{origin} to {plan.new}')}",
        _verdict(plan, len(errors), len(warnings)),
        *(f"## {title}\n\n{body}" for title, body in sections.items() if body),
    ]
    return "\n\n".join(parts) + "\n"


def _verdict(plan: Plan, errors: int, warnings: int) -> str:
    if plan.blocked:
        return "**Blocked.** This bump can't be made as asked, so no file was changed."
    if errors:
        verdict = f"**Needs work.** Fix {_count(errors, 'error')} before merging."
    elif plan.report.could_not_look:
        verdict = "**Incomplete.** The index could not be read for some checks; run the bump again."
    elif not plan.files:
        verdict = "**Nothing to change.**"
    elif not plan.scanned:
        verdict = "**Not scanned.** The versions moved, but no import or launch option was checked."
    else:
        verdict = "**Ready for review.** No error was found."
    if warnings:
        verdict += f" Look at {_count(warnings, 'warning')} below."
    if plan.files and not plan.report.written:
        verdict += " This is a preview: no file was written."
    return verdict


def _version_changes(changes: Iterable[Change]) -> str:
    """A section for each backend, or for several that moved alike."""
    backends: dict[str, dict[tuple[str, str | None, str | None], Change]] = {}
    for change in sorted(changes, key=lambda change: change.package):
        if change.old != change.new:
            own = backends.setdefault(change.backend or "default", {})
            own.setdefault((change.package, change.old, change.new), change)
    sections: dict[str, list[str]] = {}
    for backend, own in sorted(backends.items()):
        sections.setdefault(_moves(list(own.values())), []).append(backend)
    if backends.keys() == {"default"}:
        return "".join(sections)
    return "\n\n".join(
        f"### {escape(', '.join(names))}\n\n{body}" for body, names in sections.items()
    )


def _moves(changes: list[Change]) -> str:
    rows = [
        (escape(change.package), escape(change.old), escape(change.new), prose(change.why or ""))
        for change in changes
        if change.old and change.new
    ]
    parts = [table(("package", "from", "to", "why"), rows)] if rows else []
    for title, names in (
        ("Added", [f"{change.package} {change.new}" for change in changes if not change.old]),
        ("Removed", [f"{change.package} {change.old}" for change in changes if not change.new]),
    ):
        if names:
            parts.append(f"{title}: {escape(', '.join(names))}.")
    return "\n\n".join(parts)


def _edits(moves: Iterable[Move], root: Path) -> str:
    rows = []
    for move in moves:
        old, new = code(move.old) if move.old else "", code(move.new) if move.new else "dropped"
        rows.append(
            (move.kind, _place(move.path, move.line, root), old, new, prose(move.reason or ""))
        )
    if not rows:
        return ""
    return _listed(table(("kind", "file", "was", "now", "reason"), dict.fromkeys(rows)).split("\n"))


def _place(path: Path, line: int | None, root: Path) -> str:
    return code(relative(path, root) + (f":{line}" if line else ""))


def _by_place(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (finding.path or Path(), finding.line or 0))


def _findings(findings: Iterable[Finding], root: Path, *, bullet: str) -> str:
    items = []
    for finding in findings:
        place = f"{_place(finding.path, finding.line, root)} " if finding.path else ""
        label = f"**{finding.severity}** {code(finding.code)}"
        details = (("Reason", finding.reason), ("Hint", finding.hint))
        lines = [f"  - {title}: {prose(text)}" for title, text in details if text]
        items.append("\n".join([f"{bullet} {place}{label}: {prose(finding.message)}", *lines]))
    return _listed(items)


def _unchecked(plan: Plan) -> Iterator[str]:
    for item in plan.report.unchecked:
        yield f"- {prose(f'{item.what}: {item.why}')}"
    if not plan.scanned:
        yield "- Imports and launch options: the scan did not run."
    if not plan.blocked:
        yield "- Speed and model output: nothing was run. `pins bench` compares benchmark results."


def _listed(items: Sequence[str]) -> str:
    shown = sum(total <= MAX_LIST_CHARACTERS for total in accumulate(map(len, items)))
    rest = len(items) - shown
    more = [f"- And {rest} more; `--format json` lists them all."] if rest > 0 else []
    return "\n".join([*items[:shown], *more])


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
