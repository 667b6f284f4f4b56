"""From what each lock shows to a report in which one cause is one finding."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from engine_pins.checks.ignores import is_ignored
from engine_pins.checks.model import Gap, LockFinding, Result, Scope
from engine_pins.checks.spans import with_span
from engine_pins.findings import Finding, Report, Unchecked, listed

# While a package has one of the first, the second say nothing more about it.
_CAUSES = ("duplicate-pin", "constraint-blocks-override")
_EFFECTS = ("stale-lock", "constraint-violated", "locks-disagree", "requirement-violated")
_SEVERITIES = ("error", "warning", "note")


def merged(results: Iterable[Result], scope: Scope) -> Report:
    shown: list[LockFinding] = []
    gaps: list[Gap] = []
    unchecked: list[Unchecked] = []
    for result in results:
        if isinstance(result, Gap):
            if not (result.until_deep and scope.is_deep):
                gaps.append(result)
        elif isinstance(result, Unchecked):
            unchecked.append(result)
        # Ignores come first, so that silencing a finding in one lock leaves it in the others.
        elif not is_ignored(result.finding, scope.workspace, scope.files):
            shown.append(result)
    findings = _one_per_cause(_unexplained(shown), scope)
    findings.sort(key=lambda finding: _SEVERITIES.index(finding.severity))
    return Report(tuple(findings), tuple(dict.fromkeys([*unchecked, *one_per_reason(gaps)])))


def one_per_reason(gaps: Iterable[Gap]) -> list[Unchecked]:
    reasons: dict[tuple[str, bool], dict[str, None]] = {}
    for gap in gaps:
        reasons.setdefault((gap.why, gap.could_not_look), {})[gap.what] = None
    return [Unchecked(", ".join(what), why, failed) for (why, failed), what in reasons.items()]


def _unexplained(shown: Sequence[LockFinding]) -> list[LockFinding]:
    caused = {(it.lock, it.finding.package) for it in shown if it.finding.code in _CAUSES}
    exact = {(it.lock, it.finding.code) for it in shown if not it.gives_way_to}
    kept = []
    for item in shown:
        is_effect = item.finding.code in _EFFECTS and (item.lock, item.finding.package) in caused
        is_vague = any((item.lock, code) in exact for code in item.gives_way_to)
        if not is_effect and not is_vague:
            kept.append(item)
    return kept


def _one_per_cause(shown: Iterable[LockFinding], scope: Scope) -> list[Finding]:
    causes: dict[object, list[LockFinding]] = {}
    for item in shown:
        finding = item.finding
        # A message about a package fits every lock that holds it, at whichever line.
        is_general = finding.path == item.lock and "{locks}" in finding.message
        where = None if is_general else (finding.path, finding.line)
        causes.setdefault((finding.code, finding.message, where), []).append(item)
    findings = []
    for group in causes.values():
        first = group[0].finding
        locks = listed(scope.files.name(item.lock) for item in group)
        finding = replace(first, message=first.message.replace("{locks}", locks))
        findings.append(with_span(finding, scope.files))
    return findings
