"""`not-installable`: what pip or uv would refuse, as far as the lock itself shows."""

from collections.abc import Iterator

from engine_pins.checks.model import CheckedLock, LockFinding, Result, Scope
from engine_pins.findings import Location, Severity
from engine_pins.locks.kinds import maker_for
from engine_pins.locks.refusals import (
    Refusal,
    bad_name,
    damaged_urls,
    hash_mode_refusals,
    needed_but_left_out,
    surely_needed,
)


def check_installable(scope: Scope) -> Iterator[Result]:
    for checked in scope.locks:
        lock = checked.lock
        # A lock that is named on the command line may be a copy under any name.
        is_named_to_install = not checked.is_standalone or lock.path.name.startswith("pylock.")
        if is_named_to_install and (refusal := bad_name(lock.path)):
            yield refused(refusal, checked, "error")
        for refusal in damaged_urls(lock):
            yield refused(refusal, checked, "error")
        for refusal in hash_mode_refusals(lock, checked.entries):
            yield refused(refusal, checked, pip_severity(checked))
        # Where uv leaves packages out, that is the habit of the team. `--deep` still says so.
        if maker_for(checked.spec).must_suit_pip(checked.spec):
            for name in surely_needed(lock, checked.inputs.requirements):
                found = refused(needed_but_left_out(name), checked, "note")
                yield found._replace(gives_way_to=("not-installable",))


def pip_severity(checked: CheckedLock) -> Severity:
    """Of what pip alone refuses. A team whose lock uv made may well install it with uv."""
    return "error" if maker_for(checked.spec).must_suit_pip(checked.spec) else "warning"


def refused(refusal: Refusal, checked: CheckedLock, severity: Severity) -> LockFinding:
    path = checked.lock.path
    return LockFinding(refusal.finding("{locks}", severity, Location(path, refusal.line)), path)
