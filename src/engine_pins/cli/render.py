"""A report as text, as JSON and as GitHub annotations."""

import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from engine_pins.findings import Finding, Report, redact
from engine_pins.formats.text import printable, relative

if TYPE_CHECKING:
    from engine_pins.cli.common import Invocation, Outcome

JSON_SCHEMA = 1
_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_GITHUB_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def emit(outcome: "Outcome", run: "Invocation", *, failed: bool) -> None:
    """Print an outcome. The text of a run that `failed` to start or finish goes to stderr."""
    if run.format == "json":
        data = dict(outcome.data)
        if outcome.patch is not None:
            data["diff"] = outcome.patch.decode(errors="replace")
        click.echo(render_json(outcome.report, run.root, data), nl=False)
        return

    outcome = _for_people(outcome, run, failed=failed)
    if outcome.patch is not None:
        click.echo(outcome.patch, nl=False)
    to_stderr = failed or outcome.patch is not None
    text, summary = safe(outcome.text), safe(outcome.summary)
    findings = render_text(outcome.report, run.root, verbose=run.verbose)
    if run.format == "text":
        _echo([text, findings, summary], err=to_stderr)
        return

    annotations = render_github(outcome.report, run.root, verbose=run.verbose)
    if outcome.patch is None:
        _echo([inert(text), annotations, inert(summary)])
    if to_stderr:
        # GitHub reads workflow commands from stderr too.
        _echo([inert(text), inert(findings), inert(summary)], err=True)


def _for_people(outcome: "Outcome", run: "Invocation", *, failed: bool) -> "Outcome":
    """The outcome with what `--quiet` hides taken out, and with a finished write named."""
    report = outcome.report
    if run.quiet:
        findings = tuple(finding for finding in report.findings if finding.severity != "note")
        unchecked = tuple(item for item in report.unchecked if item.could_not_look)
        went_wrong = failed or report.has_errors or report.could_not_look
        outcome = outcome._replace(
            report=Report(findings, unchecked),
            text=outcome.text if outcome.text_is_answer else "",
            summary=outcome.summary if went_wrong else "",
        )
    lines = []
    if run.recovered:
        lines.append(written_line(run.recovered, run.root, "Finished an interrupted write of"))
    if failed and run.written:
        lines.append(written_line(run.written, run.root))
    return outcome._replace(summary="\n".join([*lines, outcome.summary]))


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


def render_text(report: Report, root: Path, *, verbose: bool) -> str:
    lines = []
    for finding in report.findings:
        lines += _finding_lines(finding, root)
    for line, _ in _unchecked_lines(report, verbose):
        lines.append(safe(line))
    return "\n".join(lines)


def render_github(report: Report, root: Path, *, verbose: bool) -> str:
    # GitHub wants paths from the top of the checkout, which the workspace may lie below.
    checkout = Path(os.environ.get("GITHUB_WORKSPACE") or root)
    base = checkout if root.is_relative_to(checkout) else root
    lines = [_annotation(finding, base) for finding in report.findings]
    for line, could_not_look in _unchecked_lines(report, verbose):
        level = "error" if could_not_look else "notice"
        lines.append(f"::{level} title=unchecked::{_escape(line)}")
    return "\n".join(lines)


def _annotation(finding: Finding, base: Path) -> str:
    fields = {
        "file": finding.path and relative(finding.path, base),
        "line": finding.line,
        "title": finding.code,
    }
    properties = []
    for key, value in fields.items():
        if value:
            escaped = _escape(str(value)).replace(":", "%3A").replace(",", "%2C")
            properties.append(f"{key}={escaped}")
    # GitHub places only ten annotations of a kind, and its log shows the message alone.
    body = "\n".join([_place(finding, base) + finding.message, *_details(finding)])
    return f"::{_GITHUB_LEVELS[finding.severity]} {','.join(properties)}::{_escape(body)}"


def table(rows: Iterable[Sequence[str]], indent: str = "") -> str:
    """Rows of equal length, as aligned columns."""
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def written_line(paths: Iterable[Path], root: Path, verb: str = "Wrote") -> str:
    names = [relative(path, root) for path in paths]
    return f"{verb} {count(len(names), 'file')}: {', '.join(names)}"


def tally(report: Report) -> str:
    """For a closing line: `1 error, 2 warnings`."""
    severities = [finding.severity for finding in report.findings]
    return ", ".join(count(severities.count(level), level) for level in ("error", "warning"))


def _place(finding: Finding, root: Path) -> str:
    if finding.path is None:
        return ""
    line = f":{finding.line}" if finding.line else ""
    return f"{relative(finding.path, root)}{line}: "


def _finding_lines(finding: Finding, root: Path) -> list[str]:
    place = _place(finding, root)
    label = click.style(f"{finding.severity}[{finding.code}]", _COLOURS[finding.severity])
    first, *more = [safe(text) for text in (finding.message, *_details(finding))]
    lines = [f"{safe(place)}{label} {first}", *(f"  {text}" for text in more)]
    return [line.replace("\n", "\n    ") for line in lines]


def _details(finding: Finding) -> list[str]:
    labelled = (("reason", finding.reason), ("hint", finding.hint))
    return [f"{label}: {text}" for label, text in labelled if text]


def _unchecked_lines(report: Report, verbose: bool) -> list[tuple[str, bool]]:
    """Each line, and whether it is why the run could not look. The others are only counted."""
    lines = []
    unlisted = []
    for item in report.unchecked:
        if item.could_not_look:
            lines.append((f"could not check: {item.what}: {item.why}", True))
        else:
            unlisted.append(item)
    if verbose or len(unlisted) == 1:
        lines += [(f"not checked: {item.what}: {item.why}", False) for item in unlisted]
    elif unlisted:
        lines.append((f"not checked: {count(len(unlisted), 'item')}; `-v` lists them", False))
    return lines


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
