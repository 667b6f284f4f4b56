"""Join the arguments in Kustomize patches to the containers, in other files, that get them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from engine_pins.engines.engine import Certainty
from engine_pins.formats.shell_text import Traced
from engine_pins.formats.text import absolute

_THE_ENGINE = {Certainty.ENGINE, Certainty.LIKELY}


class Place(NamedTuple):
    """A container. A strategic merge gives its name, and a JSON patch its position."""

    workload: str = ""
    name: str | None = None
    position: int | None = None

    def means(self, other: "Place") -> bool:
        return self.name == other.name if self.name else self.position == other.position


class Patches:
    def __init__(self) -> None:
        self._containers: dict[str, list[tuple[Place, Certainty | None]]] = defaultdict(list)
        self._targets: dict[Path, str] = {}
        self._arguments: list[tuple[Place, Sequence[Traced], Certainty | None]] = []

    def add_container(self, place: Place, certainty: Certainty | None) -> None:
        """None for a container that runs another program."""
        if place.workload:
            self._containers[place.workload].append((place, certainty))

    def add_target(self, file: Traced, workload: str) -> None:
        """A kustomization names the workload that a patch file applies to."""
        self._targets[absolute(file.text, file.origin.path.parent)] = workload

    def add_arguments(self, place: Place, words: Sequence[Traced], guess: Certainty | None) -> None:
        """`guess` goes by the patch alone, and counts if the container is not found."""
        if words:
            self._arguments.append((place, words, guess))

    def joined(self) -> Iterator[tuple[Sequence[Traced], Certainty]]:
        """The arguments that may reach the engine. Call it once every file has been read."""
        for place, words, guess in self._arguments:
            workload = self._targets.get(words[0].origin.path) or place.workload
            found = {sure for other, sure in self._containers[workload] if place.means(other)}
            found = found or {guess}
            # Two bases may use one name for different programs.
            mixed = Certainty.LIKELY if found <= _THE_ENGINE else Certainty.GUESS
            certainty = found.pop() if len(found) == 1 else mixed
            if certainty:
                yield words, Certainty.PATCH if certainty is Certainty.GUESS else certainty
