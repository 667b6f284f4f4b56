"""Which of a lock's shared libraries would fail to load, and for want of what."""

import posixpath
import re
from functools import cached_property
from typing import NamedTuple

from engine_pins.scan.native.cuda import Cuda, Supply
from engine_pins.scan.native.linkage import Linkage, read_linkages, shared_libraries
from engine_pins.scan.view.installation import Installation

TORCH = "torch"
MISSING_LIBRARY, MISSING_SYMBOL = "missing-library", "missing-symbol"

_TORCH_FOR_A_DEVICE = re.compile(r"lib(?:torch|c10)_(?:cuda|hip|xpu)\.so")
_BUILT_FOR_TORCH = re.compile(r"torch_?(\d)[._]?(\d+)")


class Fault(NamedTuple):
    """One thing that one shared library needs in vain."""

    code: str
    path: str
    needed: str


class Loader:
    """Links the libraries of an installation on paper. Its methods raise CouldNotLook."""

    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        self._linkages: dict[str, dict[str, Linkage | None]] = {}

    def with_version(self, name: str, version: str) -> "Loader":
        installation = self.installation.with_versions({name: version}, self.installation.scanned)
        other = Loader(installation)
        other._linkages = {key: value for key, value in self._linkages.items() if key != name}
        return other

    @cached_property
    def cuda(self) -> Cuda:
        return Cuda(self._shipped_by, self.installation.index.target.accelerator)

    def linkages(self, name: str) -> dict[str, Linkage | None]:
        if name not in self._linkages:
            archive = self.installation.require(name).archive
            self._linkages[name] = read_linkages(self.installation, archive)
        return self._linkages[name]

    def faults(self, name: str) -> list[Fault]:
        """Less those of a library that has a twin that loads, since a package picks among twins."""
        faults = self._all_faults(name)
        if not faults:
            return []
        loading: set[str] = set()
        for twin in self.installation.scanned:
            if self._shape(twin) == self._shape(name) and self.installation.layout(twin):
                failing = {fault.path for fault in self._all_faults(twin)}
                loading.update(map(self._shape, self._readable(twin).keys() - failing))
        return [fault for fault in faults if self._shape(fault.path) not in loading]

    def left_to_the_machine(self, name: str) -> list[str]:
        """What it needs that can't be judged by the lock."""
        needs = set()
        for linkage in self._readable(name).values():
            for library in linkage.libraries:
                if self.cuda.supply(library) is Supply.UP_TO_THE_MACHINE:
                    needs.add(library)
            if linkage.imports and not self._has_torch:
                needs.add("torch's libraries")
        return sorted(needs)

    def _all_faults(self, name: str) -> list[Fault]:
        faults = []
        for path, linkage in self._readable(name).items():
            if self._is_for_another_torch(path):
                continue
            libraries = [each for each in linkage.libraries if self._is_missing(each, name)]
            faults += [Fault(MISSING_LIBRARY, path, library) for library in libraries]
            if not libraries:
                symbols = self._missing_symbols(name, linkage)
                faults += [Fault(MISSING_SYMBOL, path, symbol) for symbol in symbols]
        return faults

    def _is_missing(self, library: str, name: str) -> bool:
        if _TORCH_FOR_A_DEVICE.fullmatch(library):
            return self._has_torch and library not in self._shipped_by
        supply = self.cuda.supply(library)
        if supply is Supply.OTHER_VERSION:
            return not self._has_working_cuda_part(name)
        return supply is Supply.OTHER_CUDA

    def _has_working_cuda_part(self, name: str) -> bool:
        """Then a binding to one more add-on is an option, which it loads only when asked."""
        for linkage in self._readable(name).values():
            supplies = set(map(self.cuda.supply, linkage.libraries))
            if self.cuda.is_needed_by(linkage.libraries) and supplies == {Supply.PRESENT}:
                return True
        return False

    def _missing_symbols(self, name: str, linkage: Linkage) -> list[str]:
        if name == TORCH or not linkage.imports or not self._has_torch:
            return []
        missing = set(linkage.imports) - self._torch_exports
        linked = {self._shipped_by.get(library, name) for library in linkage.libraries}
        for package in {name, *linked} - {TORCH} if missing else ():
            for other in self._readable(package).values():
                missing.difference_update(other.exports)
        return sorted(missing)

    def _is_for_another_torch(self, path: str) -> bool:
        """Some wheels hold a build for each torch, and do without where none fits."""
        named = _BUILT_FOR_TORCH.search(posixpath.basename(path))
        locked = self.installation.versions.get(TORCH, "")
        return bool(named and locked.split(".")[:2] != [named[1], named[2]])

    def _shape(self, name: str) -> str:
        """The same for twins: builds of one library, or one package, for several CUDAs."""
        # A copy without a label may stand beside the labelled ones, for old callers.
        unlabelled = re.sub(r"[-_]cu\d+", "", name)
        return re.sub(r"\d+" if self.cuda.in_lock else r"\d+|cuda|cpu", "", unlabelled)

    def _readable(self, name: str) -> dict[str, Linkage]:
        return {path: linkage for path, linkage in self.linkages(name).items() if linkage}

    @cached_property
    def _has_torch(self) -> bool:
        """Whether torch is locked, and all that it exports is known."""
        if TORCH not in self._shipped_by.values():
            return False
        return all(self.linkages(TORCH).values())

    @cached_property
    def _torch_exports(self) -> set[str]:
        return {name for linkage in self._readable(TORCH).values() for name in linkage.exports}

    @cached_property
    def _shipped_by(self) -> dict[str, str]:
        """The file name of each shared library in the lock, with its package."""
        packages = {}
        for name in self.installation.scanned:
            if layout := self.installation.layout(name):
                for path in shared_libraries(layout.archive):
                    packages[posixpath.basename(path)] = name
        return packages
