"""Running the checks. A new one is a module, and a line in CHECKS."""

from collections.abc import Callable, Iterable

from engine_pins.checks.agreement import check_layers
from engine_pins.checks.builds import check_builds
from engine_pins.checks.constraints import check_constraints
from engine_pins.checks.entries import check_entries
from engine_pins.checks.installable import check_installable
from engine_pins.checks.leftovers import check_expired, check_unused_overrides
from engine_pins.checks.lines import check_lines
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
    check_lines,
    check_installable,
    check_builds,
    check_unused_overrides,
    check_expired,
    check_workspace,
)


def run_checks(scope: Scope, more: Iterable[Check] = ()) -> Report:
    """The offline checks, and any more that are given. Ignores are applied."""
    results = [result for check in (*CHECKS, *more) for result in check(scope)]
    return merged(results, scope)
