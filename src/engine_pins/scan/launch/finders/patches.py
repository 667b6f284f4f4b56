"""Join the arguments of a patch that no kustomization applies to the container that it names."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from engine_pins.engines.engine import Certainty
from engine_pins.formats.shell_text import Traced

_THE_ENGINE = {Certainty.ENGINE, Certainty.LIKELY}


class Place(NamedTuple):
    """A container. A strategic merge gives its name, and a JSON patch its position."""

    workload: str = ""
    name: str | None = None
    position: int | None = None

    @property
    def is_container(self) -> bool:
        return bool(self.name) or self.position is not None

    def means(self, other: "Place") -> bool:
        return self.name == other.name if self.name else self.position == other.position


class Owner(NamedTuple):
    """What a container runs."""

    certainty: Certainty | None
    """None for another program."""
    image: str | None = None


class Patches:
    """The containers and the patches of all files."""

    def __init__(self) -> None:
        self._containers: dict[str, list[tuple[Place, Owner]]] = defaultdict(list)
        self._arguments: list[tuple[Place, Sequence[Traced], Certainty | None]] = []

    def add_container(self, place: Place, owner: Owner) -> None:
        if place.workload:
            self._containers[place.workload].append((place, owner))

    def add_arguments(self, place: Place, words: Sequence[Traced], guess: Certainty | None) -> None:
        """`guess` goes by the patch alone, and counts if the container is not found."""
        if words:
            self._arguments.append((place, words, guess))

    def joined(
        self, targets: Mapping[Path, str], applied: Collection[Traced]
    ) -> Iterator[tuple[Sequence[Traced], Certainty, str | None]]:
        """The arguments that may reach the engine, and its image. Call it after the last file."""
        for place, words, guess in self._arguments:
            if words[0] in applied:
                continue
            workload = targets.get(words[0].origin.path) or place.workload
            owners = {owner for other, owner in self._containers[workload] if place.means(other)}
            certainty, image = _in_common(owners) if owners else Owner(guess)
            if certainty:
                yield words, Certainty.PATCH if certainty is Certainty.GUESS else certainty, image


def _in_common(owners: set[Owner]) -> Owner:
    """Two bases may use one name for different programs."""
    if len(owners) == 1:
        return next(iter(owners))
    certainties = {owner.certainty for owner in owners}
    if len(certainties) == 1:
        return Owner(certainties.pop())
    return Owner(Certainty.LIKELY if certainties <= _THE_ENGINE else Certainty.GUESS)
