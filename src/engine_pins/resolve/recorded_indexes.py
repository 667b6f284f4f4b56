"""A uv.lock records each package's index. One developer's settings must not replace that."""

from engine_pins.findings import InputError
from engine_pins.formats.entry import Entry
from engine_pins.formats.locks import Lock
from engine_pins.formats.urls import index_address
from engine_pins.index.urls import as_url, shown
from engine_pins.index.view import IndexView, PackageIndex
from engine_pins.resolve.obstacles import place_of
from engine_pins.workspace.files import Files


def recorded_address(entry: Entry) -> str | None:
    return entry.registry and index_address(as_url(entry.registry, entry.path.parent))


def refuse_other_default(old: Lock, view: IndexView, files: Files) -> None:
    """Before uv runs, so that a mirror that lacks something isn't taken for a conflict."""
    recorded = {recorded_address(entry): entry for entry in old.entries if entry.registry}
    in_use = {index.address for index in view.all_indexes if index.url}
    lost = [entry for address, entry in recorded.items() if address not in in_use]
    for index in _personal(view):
        if lost and index.role == "default" and index.address not in recorded:
            raise _refusal(lost[0], index, files)


def refuse_replaced(old: Lock, new: Lock, view: IndexView, files: Files) -> None:
    personal = {index.address: index for index in _personal(view)}
    for entry in new.entries:
        index = personal.get(recorded_address(entry) or "")
        before = [it for it in old.by_name.get(entry.name, ()) if it.registry]
        if index and before and index.address not in map(recorded_address, before):
            raise _refusal(before[0], index, files)


def _personal(view: IndexView) -> list[PackageIndex]:
    """The indexes of this shell and this user. A lock never names a proxy."""
    proxies = {proxy.address for proxy in view.proxies}
    personal = [index for index in view.all_indexes if index.origin and not index.is_committed]
    return [index for index in personal if index.address not in proxies]


def _refusal(entry: Entry, index: PackageIndex, files: Files) -> InputError:
    place = place_of(index, files)
    message = (
        f"{files.name(entry.path)} takes {entry.name} from {shown(entry.registry or '')}, "
        f"and {place} would replace that with {index} for everyone"
    )
    hint = f"run this without {place}; to change the project's index, name it in pyproject.toml"
    return InputError.at(entry.path, entry.line, message, hint)
