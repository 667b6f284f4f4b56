"""A uv.lock records each package's index. One developer's settings must not replace that."""

from collections.abc import Collection

from engine_pins.findings import InputError
from engine_pins.formats.entry import Entry
from engine_pins.formats.locks import Lock
from engine_pins.index.client import Index
from engine_pins.index.urls import shown
from engine_pins.index.view import PackageIndex
from engine_pins.resolve.index_history import IndexHistory, recorded_address
from engine_pins.resolve.obstacles import place_of
from engine_pins.workspace.files import Files


def registry_moves(old: Lock, new: Lock) -> dict[Entry, str]:
    """The old entries whose package now comes from another index, with that index's address."""
    moves = {}
    for entry in new.entries if new.format == "uv" else ():
        before = [pin for pin in old.by_name.get(entry.name, ()) if pin.registry]
        address = recorded_address(entry)
        if before and address and address not in map(recorded_address, before):
            moves[before[0]] = address
    return moves


def refuse_mirrors(
    moves: dict[Entry, str],
    named: Collection[str],
    history: IndexHistory,
    client: Index,
    files: Files,
) -> None:
    """Raises InputError for a move to an index that only this shell or this user names."""
    personal = {it.address: it for it in history.view.all_indexes if it.is_personal}
    for pin, address in moves.items():
        index = personal.get(address)
        if index is None:
            continue
        is_asked_for = pin.name in named or history.changed_for(pin, [index])
        # An index is no mirror if the lock already uses it, or if it lacks the locked release.
        if is_asked_for and (address in history.recorded or not _has(client, index, pin)):
            continue
        place = place_of(index, files)
        message = (
            f"{files.name(pin.path)} takes {pin.name} from {shown(pin.registry or '')}, "
            f"and {place} would replace that with {index} for everyone"
        )
        hint = f"run this without {place}; to change the project's index, name it in pyproject.toml"
        raise InputError.at(pin.path, pin.line, message, hint)


def _has(client: Index, index: PackageIndex, pin: Entry) -> bool:
    return bool(client.offers(pin.name, pin.version or "").get(index))
