"""Which of a lock's entries are sure to be installed together, and can be read on an index."""

from collections.abc import Iterable

from engine_pins.findings import Unchecked
from engine_pins.formats.entry import Entry, by_name
from engine_pins.formats.markers import applies
from engine_pins.formats.target import Target
from engine_pins.workspace.native_settings import DEFAULT_TARGET

# The index's package of the same name may be another build, or a stranger's.
_FROM_A_URL = "it comes from a URL or a folder, not from an index"
FORKED = "the lock holds several versions of it, for installations that exclude each other"


def readable_entries(
    entries: Iterable[Entry], target: Target
) -> tuple[dict[str, Entry], list[Unchecked]]:
    """By name, with those left out. A lock for any target is taken as where engines run."""
    where = Target(
        target.python or DEFAULT_TARGET.python, target.platform or DEFAULT_TARGET.platform
    )
    chosen, left_out = {}, []
    installed = (it for it in entries if applies(it.marker, where) and not it.is_dropped)
    for name, group in by_name(installed).items():
        if any(entry.url for entry in group):
            left_out.append(Unchecked(name or str(group[0]), _FROM_A_URL))
        elif len({entry.version for entry in group}) > 1:
            left_out.append(Unchecked(f"the code of {name}", FORKED))
        elif group[0].version:
            chosen[name] = group[0]
    return chosen, left_out
