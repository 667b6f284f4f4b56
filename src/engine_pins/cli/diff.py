"""`pins diff`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from engine_pins.cli.common import Invocation, Outcome, pins_command
from engine_pins.findings import Change, InputError, Report

if TYPE_CHECKING:
    from engine_pins.checks.diff import Difference


@pins_command("diff")
@click.argument("locks", metavar="[OLD NEW]", nargs=-1, type=click.Path(path_type=Path))
@click.option("--base", metavar="GIT-REF", help="Compare the workspace's locks with this commit.")
def command(run: Invocation, locks: tuple[Path, ...], base: str | None) -> Outcome:
    """Show the packages that were added, removed or moved, and those with new hashes.

    The two locks may be of different formats. Differences are not errors: the exit is 0.

    \b
    Example:
      pins diff locks/llm-cpu.txt locks/llm-cuda.txt
      pins diff --base origin/main
    """
    from dataclasses import asdict

    from engine_pins.checks.diff import differences, differences_since
    from engine_pins.checks.standalone import read_lock
    from engine_pins.formats.text import absolute
    from engine_pins.workspace.files import Files

    if base is not None and not locks:
        found = differences_since(base, *run.workspace())
    elif base is None and len(locks) == 2:
        old, new = (read_lock(absolute(path), Files(run.root)) for path in locks)
        found = differences(old, new, new.path)
    else:
        raise InputError.at(None, None, "give either two locks, OLD and NEW, or --base GIT-REF")
    kinds = Counter(item.kind for item in found)
    summary = ", ".join(f"{number} {kind}" for kind, number in sorted(kinds.items()))
    return Outcome(
        Report(changes=tuple(item.change for item in found)),
        _tables(found, run.root),
        f"{summary or 'No differences'}.",
        {"changes": [{**asdict(item.change), "kind": item.kind} for item in found]},
        text_is_answer=True,
    )


def _tables(found: "list[Difference]", root: Path) -> str:
    from engine_pins.cli.render import table
    from engine_pins.formats.text import relative

    rows: dict[Path, list[tuple[str, str, str]]] = {}
    for kind, change in found:
        rows.setdefault(change.path, []).append((kind, change.package, _versions(change)))
    return "\n\n".join(f"{relative(path, root)}\n{table(rows[path], '  ')}" for path in rows)


def _versions(change: Change) -> str:
    return " -> ".join(dict.fromkeys(filter(None, (change.old, change.new))))
