"""`wrong-backend-build`: a build of torch for another accelerator than the backend's."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from engine_pins.checks.model import CheckedLock, Gap, LockFinding, Result, Scope, pin
from engine_pins.findings import listed
from engine_pins.formats.entry import Entry
from engine_pins.formats.markers import overlap
from engine_pins.locks.kinds import maker_for

# Only these are judged: a right CPU lock may well hold triton or cupy-cuda12x.
_TORCH_FAMILY = ("torch", "torchvision", "torchaudio")
_CUDA_LIBRARY = r"nvidia-(?:cu|nccl|nvjitlink|nvtx|nvshmem)|cuda-(?:toolkit|bindings)"


class _Build(NamedTuple):
    """The accelerator that a tag names."""

    family: str
    version: str
    """As in the tag: `130` of `cu130`, `6.3` of `rocm6.3`. Empty where it names none."""


def check_builds(scope: Scope) -> Iterator[Result]:
    for checked in scope.locks:
        accelerator = checked.spec.target.accelerator or ""
        if not (wanted := _build(accelerator)):
            if accelerator and "torch" in checked.installed:
                why = "only cpu, cuda, rocm and xpu builds can be told apart"
                yield Gap(f"whether torch is built for {accelerator}", why)
            continue
        for name in _TORCH_FAMILY:
            entries = checked.installed.get(name, ())
            results = [result for entry in entries for result in _judge(entry, wanted, checked)]
            yield from results
            if any(isinstance(result, LockFinding) for result in results):
                break


def _build(tag: str) -> _Build | None:
    named = re.match(r"(cpu|xpu|rocm|cuda|cu)(?![a-z])-?(\d+(?:\.\d+)*)?", tag.lower())
    if not named:
        return None
    family, version = named[1], named[2] or ""
    return _Build("cu", version.replace(".", "")) if "cu" in family else _Build(family, version)


def _judge(entry: Entry, wanted: _Build, checked: CheckedLock) -> Iterator[Result]:
    tag = _local_label(entry)
    if tagged := _build(tag):
        if not _fits(tagged, wanted):
            yield _wrong(entry, f"a {tag} build", checked)
    elif entry.name != "torch":
        return
    elif libraries := _cuda_libraries(entry, checked):
        needed = _cuda_major(libraries)
        # A wheel that brings its own CUDA runs on a newer driver, but not on an older one.
        if wanted.family != "cu" or needed > int(wanted.version[:2] or needed):
            cuda = f"CUDA {needed}" if needed else "CUDA"
            yield _wrong(entry, f"a {cuda} build (it brings {listed(libraries, 2)})", checked)
    elif _untagged_is_doubtful(wanted, checked):
        what = f"whether {pin(entry)} is built for {checked.spec.target.accelerator}"
        yield Gap(what, "neither its version nor its dependencies name an accelerator")


def _local_label(entry: Entry) -> str:
    """Of its version, or of the wheel that its URL names."""
    label = re.search(r"\d(?:\+|%2[Bb])([\w.]+)(?:$|-[^/]*\.whl)", entry.version or entry.url or "")
    return label[1] if label else ""


def _fits(build: _Build, wanted: _Build) -> bool:
    if build.family != wanted.family:
        return False
    return build.version.startswith(wanted.version) or wanted.version.startswith(build.version)


def _cuda_libraries(torch: Entry, checked: CheckedLock) -> list[str]:
    """Those that this torch brings. Without annotations, all but NCCL, which others need too."""
    annotated = any(entry.via for entry in checked.entries)
    libraries = []
    for entry in checked.entries:
        is_brought = "torch" in entry.via if annotated else "nccl" not in entry.name
        if not is_brought or not re.match(_CUDA_LIBRARY, entry.name):
            continue
        if not torch.marker or overlap(entry.marker, torch.marker, checked.spec.target):
            libraries.append(entry.name)
    return libraries


def _cuda_major(libraries: list[str]) -> int:
    majors = [int(major) for name in libraries for major in re.findall(r"-cu(\d\d)$", name)]
    return min(majors, default=0)


def _untagged_is_doubtful(wanted: _Build, checked: CheckedLock) -> bool:
    """The default index's torch is a CUDA build on x86 Linux, and mostly a CPU build elsewhere."""
    target = checked.spec.target
    on_x86_linux = target.system in ("linux", None) and target.machine in ("x86_64", None)
    return wanted.family != ("cu" if on_x86_linux else "cpu")


def _wrong(entry: Entry, build: str, checked: CheckedLock) -> LockFinding:
    accelerator = checked.spec.target.accelerator
    message = f"{pin(entry)} in {{locks}} is {build}, but the accelerator is {accelerator}"
    hint = f"take {entry.name} from an index of {accelerator} builds"
    if setting := maker_for(checked.spec).routing_hint(entry.name):
        hint += f": `{setting}`"
    return checked.error(entry, "wrong-backend-build", message, hint)
