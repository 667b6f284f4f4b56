"""Choosing, from a listing, the wheel that follows one of an older release."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

_LINUX = r"(?:many)?linux(?:_(\d+)_(\d+)|\d*)_"
_MACOS = r"macosx_\d+_\d+_"


class _Wheel(NamedTuple):
    """What a wheel's file name says."""

    filename: str
    package: str
    version: Version
    tags: frozenset[Tag]


def successor(old_name: str, listed: Iterable[str], version: str) -> str | None:
    """The wheel of `version` for the same build, Python and machine, unless that is in doubt."""
    old = _parse(old_name)
    if old is None:
        return None
    fitting = []
    for wheel in filter(None, map(_parse, listed)):
        is_release = wheel.package == old.package and Version(wheel.version.public) == Version(
            version
        )
        if is_release and _runs_where(wheel, old):
            fitting.append(wheel)
    label = _successor_label(old.version.local, {wheel.version.local for wheel in fitting})
    same_build = [wheel for wheel in fitting if wheel.version.local == label]
    return min(same_build, key=_oldest_glibc).filename if same_build else None


def build_label(filename: str) -> str | None:
    wheel = _parse(filename)
    return wheel.version.local if wheel else None


def _parse(filename: str) -> _Wheel | None:
    try:
        package, version, _, tags = parse_wheel_filename(filename)
    except InvalidWheelFilename:
        return None
    return _Wheel(filename, package, version, tags)


def _successor_label(old: str | None, listed: set[str | None]) -> str | None:
    """`+cu130` loses its label when it becomes the default build.

    Where a later CUDA has a label, the old build was dropped instead, and has no successor.
    """
    cuda = _cuda(old)
    if old in listed or not cuda:
        return old
    return None if all(_cuda(label) < cuda for label in listed) else old


def _cuda(label: str | None) -> int:
    found = re.fullmatch(r"cu(\d+)", label or "")
    return int(found[1]) if found else 0


def _runs_where(new: _Wheel, old: _Wheel) -> bool:
    for new_tag in new.tags:
        for old_tag in old.tags:
            same_machine = _machine(new_tag) in (_machine(old_tag), "any")
            if same_machine and _suits_python(new_tag, old_tag):
                return True
    return False


def _machine(tag: Tag) -> str:
    """The platform without the age of its system: `manylinux_2_35` may become `manylinux_2_28`."""
    return re.sub(_MACOS, "macosx_", re.sub(f"^{_LINUX}", "linux_", tag.platform))


def _suits_python(new: Tag, old: Tag) -> bool:
    if new.abi == "abi3" and old.abi == "abi3":
        return True
    if new.abi == "abi3" and old.interpreter.startswith("cp"):
        return int(new.interpreter[3:] or 0) <= int(old.interpreter[3:] or 0)
    return new.interpreter == "py3" or (new.interpreter, new.abi) == (old.interpreter, old.abi)


def _oldest_glibc(wheel: _Wheel) -> tuple[list[int], str]:
    """Of wheels that differ in nothing else, this one runs in the most places."""
    found = re.search(_LINUX, wheel.filename)
    return [int(number or 0) for number in found.groups()] if found else [], wheel.filename
