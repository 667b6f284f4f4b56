"""A report as text, as JSON and as GitHub annotations."""

import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from engine_pins.findings import Finding, Report, Unchecked, redact
from engine_pins.formats.text import printable, relative

if TYPE_CHECKING:
    from engine_pins.cli.common import Invocation, Outcome

JSON_SCHEMA = 1
_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_GITHUB_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def emit(outcome: "Outcome", run: "Invocation", *, failed: bool) -> None:
    """Print an outcome. The text of a run that `failed` to start or finish goes to stderr."""
    root, format = run.root, run.format
    if format == "json":
        data = dict(outcome.data)
        if outcome.patch is not None:
            data["diff"] = outcome.patch.decode(errors="replace")
        click.echo(render_json(outcome.report, root, data), nl=False)
    elif outcome.patch is not None:
        click.echo(outcome.patch, nl=False)
        failed = True
    elif format == "github":
        text, summary = inert(safe(outcome.text)), inert(safe(outcome.summary))
        _echo([text, render_github(outcome.report, root), summary])
    if failed or format == "text":
        sections = [safe(outcome.text), render_text(outcome.report, root), safe(outcome.summary)]
        # GitHub reads workflow commands from stderr too.
        _echo(map(inert, sections) if format == "github" else sections, err=failed)


def render_json(report: Report, root: Path, data: Mapping[str, Any]) -> str:
    import json

    document = {
        "schema": JSON_SCHEMA,
        "written": report.written,
        "changes": report.changes,
        "findings": report.findings,
        "unchecked": [{"what": item.what, "why": item.why} for item in report.unchecked],
        **data,
    }
    return json.dumps(_plain(document, root), indent=2) + "\n"


def render_text(report: Report, root: Path) -> str:
    lines = [line for finding in report.findings for line in _finding_lines(finding, root)]
    return "\n".join([*lines, *(safe(_unchecked_line(item)) for item in report.unchecked)])


def render_github(report: Report, root: Path) -> str:
    # GitHub wants paths from the top of the checkout, which the workspace may lie below.
    checkout = Path(os.environ.get("GITHUB_WORKSPACE") or root)
    base = checkout if root.is_relative_to(checkout) else root
    lines = []
    for finding in report.findings:
        fields = {
            "file": finding.path and relative(finding.path, base),
            "line": finding.line,
            "title": finding.code,
        }
        properties = ",".join(
            f"{key}={_escape(str(value)).replace(':', '%3A').replace(',', '%2C')}"
            for key, value in fields.items()
            if value
        )
        body = "\n".join([finding.message, *_details(finding)])
        lines.append(f"::{_GITHUB_LEVELS[finding.severity]} {properties}::{_escape(body)}")
    for item in report.unchecked:
        level = "error" if item.could_not_look else "notice"
        lines.append(f"::{level} title=unchecked::{_escape(_unchecked_line(item))}")
    return "\n".join(lines)


def table(rows: Iterable[Sequence[str]], indent: str = "") -> str:
    """Rows of equal length, as aligned columns."""
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def tally(report: Report) -> str:
    """For a closing line: `1 error, 2 warnings`."""
    severities = [finding.severity for finding in report.findings]
    return ", ".join(count(severities.count(level), level) for level in ("error", "warning"))


def _finding_lines(finding: Finding, root: Path) -> list[str]:
    place = ""
    if finding.path:
        place = relative(finding.path, root) + (f":{finding.line}: " if finding.line else ": ")
    label = click.style(f"{finding.severity}[{finding.code}]", _COLOURS[finding.severity])
    first, *more = [safe(text) for text in (finding.message, *_details(finding))]
    lines = [f"{safe(place)}{label} {first}", *(f"  {text}" for text in more)]
    return [line.replace("\n", "\n    ") for line in lines]


def _details(finding: Finding) -> list[str]:
    labelled = (("reason", finding.reason), ("hint", finding.hint))
    return [f"{label}: {text}" for label, text in labelled if text]


def _unchecked_line(item: Unchecked) -> str:
    return f"{'could not check' if item.could_not_look else 'not checked'}: {item.what}: {item.why}"


def _plain(value: Any, root: Path) -> Any:
    if isinstance(value, Path):
        value = relative(value, root)
    if isinstance(value, str):
        return redact(printable(value))
    if hasattr(value, "__dataclass_fields__"):
        value = {name: getattr(value, name) for name in value.__dataclass_fields__}
    if isinstance(value, Mapping):
        return {key: _plain(item, root) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, root) for item in value]
    return value


def _echo(sections: Iterable[str], *, err: bool = False) -> None:
    text = "\n\n".join(section.strip("\n") for section in sections if section.strip())
    if text:
        # A pipe on Windows has a legacy encoding, and a reason may be in any language.
        encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
        text = text.encode(encoding, "backslashreplace").decode(encoding)
        click.echo(text, err=err, color=False if os.environ.get("NO_COLOR") else None)


def safe(text: str) -> str:
    """Text from packages and user files can neither leak a secret nor drive the terminal."""
    return _CONTROL_CHARACTERS.sub("", redact(printable(text)))


def inert(text: str) -> str:
    """Plain log lines that GitHub can't take for workflow commands."""
    return re.sub(r"(?m)^([ \t]*):(?=:)", r"\1: ", text).replace("##[", "## [")


def _escape(text: str) -> str:
    return safe(text).replace("%", "%25").replace("\n", "%0A")
