"""Apply a kustomization's patches and image tags to the containers that it includes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import yaml

from engine_pins.formats.shell_text import Traced
from engine_pins.formats.text import absolute
from engine_pins.formats.yaml_nodes import get, items, scalar
from engine_pins.scan.launch.finders.patches import Place
from engine_pins.scan.launch.launch import Launch

KUSTOMIZATION_NAMES = ("kustomization.yaml", "kustomization.yml", "kustomization")

Items = list[list[Traced]]
"""A container's `command` or `args`: the words of each item."""


class Operation(NamedTuple):
    """One change to a container's `command` or `args`, as a JSON patch words it."""

    file: Path
    place: Place
    verb: str
    key: str
    position: str
    """A number, `-` for the end, or nothing for the whole list."""
    items: Items


@dataclass(eq=False)
class Container:
    """One container of a workload, or a strategic merge for one."""

    file: Path
    place: Place
    image: Traced | None
    lists: dict[str, Items]
    launches: Sequence[Launch]
    """What it starts without patches."""
    run: Callable[[Traced | None, list[Traced], list[Traced]], None]
    """Read it again, with another image, command and arguments."""


@dataclass
class _Kustomization:
    """What one kustomization file names."""

    file: Path
    resources: list[Path] = field(default_factory=list)
    patches: list[Path] = field(default_factory=list)
    targets: dict[Path, str] = field(default_factory=dict)
    images: list[yaml.Node] = field(default_factory=list)


class Overlays:
    """Every kustomization of a repository. Those that no other includes are what gets deployed."""

    def __init__(self) -> None:
        self.containers: list[Container] = []
        self.operations: list[Operation] = []
        self.applied: set[Traced] = set()
        """The words of the patches that found their container."""
        self._by_folder: dict[Path, _Kustomization] = {}

    def add_kustomization(self, file: Path, document: yaml.Node) -> None:
        found = self._by_folder[file.parent] = _Kustomization(file)
        for key in ("resources", "bases", "components"):
            names = filter(None, map(scalar, items(get(document, key))))
            found.resources += [absolute(name, file.parent) for name in names]
        for key in ("patchesStrategicMerge", "patches", "patchesJson6902"):
            for patch in items(get(document, key)):
                name = scalar(patch) or scalar(get(patch, "path"))
                if name and "\n" not in name:
                    found.patches.append(absolute(name, file.parent))
                    found.targets[found.patches[-1]] = scalar(get(patch, "target", "name")) or ""
        found.images = items(get(document, "images"))

    @property
    def targets(self) -> dict[Path, str]:
        """Each patch file, with the workload that its kustomization aims it at, if any."""
        return {f: name for each in self._by_folder.values() for f, name in each.targets.items()}

    def apply(self, forget: Callable[[Launch], None]) -> None:
        """Replace a container's launches by those of each overlay that includes it."""
        included = {path for each in self._by_folder.values() for path in each.resources}
        roots = [list(self._layers(top, ())) for top in self._by_folder if top not in included]
        for base in list(self.containers):
            results = []
            for layers in roots:
                if any(base.file in layer.resources for layer in layers):
                    results.append(self._patched(base, layers))
            if any(result != (base.image, base.lists, []) for result in results):
                merges = [merge for *_, used in results for merge in used]
                for container in (base, *merges):
                    for launch in container.launches:
                        forget(launch)
                for image, lists, _ in results:
                    base.run(image, _words(lists, "command"), _words(lists, "args"))

    def _layers(self, folder: Path, above: tuple[Path, ...]) -> Iterator[_Kustomization]:
        """In the order in which their patches apply."""
        if folder in self._by_folder and folder not in above:
            for resource in self._by_folder[folder].resources:
                yield from self._layers(resource, (*above, folder))
            yield self._by_folder[folder]

    def _patched(
        self, base: Container, layers: Sequence[_Kustomization]
    ) -> tuple[Traced | None, dict[str, Items], list[Container]]:
        image, merges = base.image, []
        lists = {key: list(entries) for key, entries in base.lists.items()}
        for layer in layers:
            for file in (*layer.patches, layer.file):
                target = layer.targets.get(file)
                for merge in self.containers:
                    if merge.file == file and _is_aimed_at(base, merge.place, target):
                        image = merge.image or image
                        lists.update({key: list(value) for key, value in merge.lists.items()})
                        merges.append(merge)
                        self.applied.update(_words(merge.lists, "args"))
                for operation in self.operations:
                    if operation.file == file and _is_aimed_at(base, operation.place, target):
                        _operate(lists.setdefault(operation.key, []), operation)
                        self.applied.update(word for item in operation.items for word in item)
            for entry in layer.images:
                image = image and _retagged(image, entry)
        return image, lists, merges


def _is_aimed_at(base: Container, place: Place, target: str | None) -> bool:
    workload = target or place.workload
    return bool(workload) and workload == base.place.workload and place.means(base.place)


def _operate(entries: Items, operation: Operation) -> None:
    if not operation.position:
        entries[:] = operation.items
        return
    start = len(entries) if operation.position == "-" else int(operation.position)
    end = start if operation.verb == "add" else start + 1
    entries[start:end] = operation.items


def _retagged(image: Traced, entry: yaml.Node) -> Traced:
    repository, colon, tag = image.text.partition("@")[0].rpartition(":")
    if not colon or "/" in tag:
        repository, tag = image.text, ""
    if scalar(get(entry, "name")) != repository:
        return image
    repository = scalar(get(entry, "newName")) or repository
    tag = scalar(get(entry, "newTag")) or tag
    return Traced.at(f"{repository}:{tag}".removesuffix(":"), image.origin)


def _words(lists: dict[str, Items], key: str) -> list[Traced]:
    return [word for item in lists.get(key, ()) for word in item]
