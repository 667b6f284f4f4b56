"""The CUDA libraries that a lock supplies, by its files and its accelerator."""

import re
from collections.abc import Collection
from enum import Enum, auto

# These carry the major version of CUDA itself.
_TOOLKIT = re.compile(
    r"lib(?:cudart|cublas|cublasLt|cupti|nvrtc|nvJitLink|nvjpeg|npp[a-z]+)\.so\.(\d+)(?:\.\d+)*"
)
# These count their own versions. The driver's `libcuda` and `libnvidia-*` are in neither group.
_ADD_ON = re.compile(r"(lib(?:cudnn|cufft|curand|cusolver|cusparse|cutensor|nccl)\w*)\.so\.[\d.]+")
_RUNTIME = re.compile(r"libcudart\.so\.(\d+)[\d.]*")
_ACCELERATOR = re.compile(r"(?:cuda|cu)-?(\d\d)")


class Supply(Enum):
    """Whether a library will be there."""

    PRESENT = auto()
    """Also one that is not CUDA's."""
    OTHER_CUDA = auto()
    """It belongs to a CUDA that is neither in the lock nor the accelerator."""
    OTHER_VERSION = auto()
    """The lock has this add-on in another major version."""
    UP_TO_THE_MACHINE = auto()


class Cuda:
    """What one lock has of CUDA."""

    def __init__(self, shipped: Collection[str], accelerator: str | None) -> None:
        """`shipped` are the file names of all the lock's shared libraries."""
        self._shipped = [name for name in shipped if _is_cuda_library(name)]
        self.in_lock = {found[1] for name in shipped if (found := _RUNTIME.fullmatch(name))}
        """The major versions of the runtimes that it ships."""
        named = _ACCELERATOR.match((accelerator or "").lower())
        self.majors = self.in_lock | ({named[1]} if named else set())

    def supply(self, library: str) -> Supply:
        if not _is_cuda_library(library) or self._ships(library):
            return Supply.PRESENT
        if toolkit := _TOOLKIT.fullmatch(library):
            if not self.majors:
                return Supply.UP_TO_THE_MACHINE
            return Supply.PRESENT if toolkit[1] in self.majors else Supply.OTHER_CUDA
        return Supply.OTHER_VERSION if self.other_versions(library) else Supply.UP_TO_THE_MACHINE

    def other_versions(self, library: str) -> list[str]:
        stem = library.partition(".so")[0]
        return sorted(name for name in self._shipped if name.startswith(f"{stem}.so."))

    def is_needed_by(self, libraries: Collection[str]) -> bool:
        return any(map(_is_cuda_library, libraries))

    def _ships(self, library: str) -> bool:
        return any(f"{name}.".startswith(f"{library}.") for name in self._shipped)


def _is_cuda_library(name: str) -> bool:
    return bool(_TOOLKIT.fullmatch(name) or _ADD_ON.fullmatch(name))
