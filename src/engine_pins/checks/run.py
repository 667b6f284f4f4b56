"""Running the checks. A new one is a module, and a line in CHECKS."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain

from engine_pins.checks.agreement import check_layers
from engine_pins.checks.builds import check_builds
from engine_pins.checks.constraints import check_constraints
from engine_pins.checks.entries import check_entries
from engine_pins.checks.leftovers import check_leftovers
from engine_pins.checks.merge import merged
from engine_pins.checks.model import Result, Scope
from engine_pins.checks.stale import check_stale
from engine_pins.checks.workspace import check_workspace
from engine_pins.findings import Report

Check = Callable[[Scope], Iterable[Result]]

CHECKS: tuple[Check, ...] = (
    check_stale,
    check_constraints,
    check_layers,
    check_entries,
    check_builds,
    check_leftovers,
    check_workspace,
)


def run_checks(scope: Scope, more: Iterable[Check] = ()) -> Report:
    """The offline checks, and any more that are given. Ignores are applied."""
    return merged(chain.from_iterable(check(scope) for check in (*CHECKS, *more)), scope)


def as_errors(report: Report) -> Report:
    """The same report, with its warnings as errors."""
    findings = (
        replace(finding, severity="error") if finding.severity == "warning" else finding
        for finding in report.findings
    )
    return replace(report, findings=tuple(findings))
