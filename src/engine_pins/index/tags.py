"""Which wheels install on a target, and which is best."""

import re
from functools import cache, lru_cache

from packaging import tags

from engine_pins.formats.target import Target

Rank = tuple[int, int]

# What uv assumes where a platform's name doesn't say.
_MACOS = (13, 0)
_MUSL_MINOR = 2

_GLIBC_ALIASES = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
_WINDOWS = {"AMD64": "win_amd64", "ARM64": "win_arm64", "x86": "win32"}
_LAST = 10_000


def rank(filename: str, target: Target) -> Rank | None:
    """Lower is better; None if the wheel doesn't install. What the target leaves open fits."""
    return _rank("-".join(filename.removesuffix(".whl").split("-")[-3:]), target)


@lru_cache(maxsize=4096)
def _rank(tag_set: str, target: Target) -> Rank | None:
    try:
        offered = tags.parse_tag(tag_set)
    except ValueError:
        return None
    fitting = []
    for tag in offered:
        python, platform = _python_rank(tag, target), _platform_rank(tag, target)
        if python is not None and platform is not None:
            fitting.append((python, platform))
    return min(fitting, default=None)


def _python_rank(tag: tags.Tag, target: Target) -> int | None:
    version = re.match(r"(\d+)\.(\d+)", target.python or "")
    if version:
        return _interpreters(int(version[1]), int(version[2])).get((tag.interpreter, tag.abi))
    return 0 if tag.interpreter.startswith(("cp3", "py3")) else _LAST


def _platform_rank(tag: tags.Tag, target: Target) -> int | None:
    if tag.platform == "any":
        return _LAST
    if platforms := _platforms(target):
        return platforms.get(tag.platform)
    if target.system:
        return 0 if tag.platform.startswith((target.system, "pyodide", "pyemscripten")) else None
    # Engines mostly run on x86 Linux, so with no platform given its wheel is the one to read.
    return 0 if re.fullmatch(r"manylinux.*x86_64", tag.platform) else _LAST + 1


@cache
def _interpreters(major: int, minor: int) -> dict[tuple[str, str], int]:
    name = f"cp{major}{minor}"
    abi = name if (major, minor) >= (3, 8) else f"{name}m"
    supported = (
        *tags.cpython_tags((major, minor), [abi], ["any"]),
        *tags.compatible_tags((major, minor), name, ["any"]),
    )
    pairs = dict.fromkeys((tag.interpreter, tag.abi) for tag in supported)
    return {pair: position for position, pair in enumerate(pairs)}


@cache
def _platforms(target: Target) -> dict[str, int]:
    machine = target.machine or ""
    names: list[str] = []
    if target.system == "darwin":
        names += tags.mac_platforms(_MACOS, machine)
    elif target.system == "win32":
        names.append(_WINDOWS.get(machine, f"win_{machine}"))
    elif target.system == "linux":
        machine = machine.removesuffix("gc")  # uv's riscv64gc
        if target.glibc:
            for minor in range(min(target.glibc[1], 999), 4, -1):
                names.append(f"manylinux_2_{minor}_{machine}")
                if minor in _GLIBC_ALIASES:
                    names.append(f"{_GLIBC_ALIASES[minor]}_{machine}")
        else:
            names += (f"musllinux_1_{minor}_{machine}" for minor in range(_MUSL_MINOR, -1, -1))
        names.append(f"linux_{machine}")
    return {name: position for position, name in enumerate(names)}
