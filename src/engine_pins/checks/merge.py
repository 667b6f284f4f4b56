"""From what each lock shows to a report in which one cause is one finding."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from engine_pins.checks.ignores import is_ignored
from engine_pins.checks.model import Gap, LockFinding, Result, Scope, listed
from engine_pins.findings import Finding, Report, Unchecked

# While a package has one of the first, the second say nothing more about it.
_CAUSES = ("duplicate-pin", "constraint-blocks-override")
_EFFECTS = ("stale-lock", "constraint-violated", "locks-disagree", "requirement-violated")
_SEVERITIES = ("error", "warning", "note")


def merged(results: Iterable[Result], scope: Scope) -> Report:
    results = list(results)
    # Ignores come first, so that silencing a finding in one lock leaves it in the others.
    shown = [
        item
        for item in results
        if isinstance(item, LockFinding)
        and not is_ignored(item.finding, scope.workspace, scope.files)
    ]
    findings = _one_per_cause(_unexplained(shown), scope)
    findings.sort(key=lambda finding: _SEVERITIES.index(finding.severity))
    unchecked = [item for item in results if isinstance(item, Unchecked)]
    unchecked += one_per_reason(item for item in results if isinstance(item, Gap))
    return Report(tuple(findings), tuple(dict.fromkeys(unchecked)))


def _unexplained(shown: Sequence[LockFinding]) -> list[LockFinding]:
    caused = {(it.lock, it.finding.package) for it in shown if it.finding.code in _CAUSES}
    exact = {(it.lock, it.finding.code) for it in shown if not it.gives_way_to}
    return [
        item
        for item in shown
        if not (item.finding.code in _EFFECTS and (item.lock, item.finding.package) in caused)
        and not any((item.lock, code) in exact for code in item.gives_way_to)
    ]


def _one_per_cause(shown: Iterable[LockFinding], scope: Scope) -> list[Finding]:
    causes: dict[object, list[LockFinding]] = {}
    for item in shown:
        finding = item.finding
        where = None if finding.path == item.lock else (finding.path, finding.line)
        causes.setdefault((finding.code, finding.message, where), []).append(item)
    findings = []
    for group in causes.values():
        first = group[0].finding
        locks = listed(scope.files.name(item.lock) for item in group)
        findings.append(replace(first, message=first.message.replace("{locks}", locks)))
    return findings


def one_per_reason(gaps: Iterable[Gap]) -> list[Unchecked]:
    reasons: dict[tuple[str, bool], dict[str, None]] = {}
    for gap in gaps:
        reasons.setdefault((gap.why, gap.could_not_look), {})[gap.what] = None
    return [Unchecked(", ".join(what), why, failed) for (why, failed), what in reasons.items()]
