"""`pins strip`."""

import sys
from functools import cache
from pathlib import Path

import click

from engine_pins.cli.common import Invocation, Outcome, pins_command
from engine_pins.findings import InputError, Report

_FILE = click.Path(path_type=Path)


@pins_command("strip")
@click.argument("constraints", type=_FILE)
@click.option("--overrides", type=_FILE, multiple=True, help="Strip the packages in this file.")
@click.option(
    "--repins", type=_FILE, multiple=True, help="Strip the packages in this file, and append it."
)
@click.option("-o", "--output", type=_FILE, help="Write here, atomically, instead of to stdout.")
@click.option("--keep-index-options", is_flag=True, help="Keep index and find-links options.")
def command(
    run: Invocation,
    constraints: Path,
    overrides: tuple[Path, ...],
    repins: tuple[Path, ...],
    output: Path | None,
    keep_index_options: bool,
) -> Outcome:
    """Remove overridden and repinned packages from a constraints file.

    It needs no configuration and no network.

    \b
    Example:
      pins strip base-pins.txt --overrides overrides/cpu-x86.txt -o build/constraints.txt
    """
    from engine_pins.formats.requirements import read_requirements
    from engine_pins.formats.strip import read_winners, strip_constraints
    from engine_pins.formats.text import absolute, decode

    read = cache(read_requirements)
    overriding, repinning = read_winners(map(absolute, overrides), map(absolute, repins), read)
    output = absolute(output) if output and str(output) != "-" else None
    if output in [absolute(path) for path in (*overrides, *repins)]:
        raise InputError.at(output, None, "the output would overwrite this input")
    stripped = strip_constraints(
        absolute(constraints),
        read,
        overriding,
        repinning,
        keep_index_options=keep_index_options,
        destination=output,
    )
    if output:
        from engine_pins.workspace.atomic import write_file

        write_file(output, stripped.data)
    if run.format != "json":
        if not output:
            sys.stdout.buffer.write(stripped.data)
            sys.stdout.buffer.flush()
        return Outcome()
    removed = [
        {"package": entry.name, "entry": str(entry), "path": entry.path, "line": entry.line}
        for entry in stripped.removed
    ]
    text = None if output else decode(stripped.data, constraints).content
    return Outcome(
        Report(written=(output,) if output else ()), data={"stripped": removed, "text": text}
    )
