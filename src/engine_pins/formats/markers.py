"""Whether markers can hold, judged by trying every environment that they can tell apart."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice, product
from typing import TYPE_CHECKING, Any

from engine_pins.formats.target import SYSTEMS, Target

if TYPE_CHECKING:
    from packaging.markers import Marker

# Environments tried, times the marker's length. Past it, a marker may be true and may be false.
_MAX_WORK = 500_000
_SYSTEM_VARIABLES = ("sys_platform", "platform_system", "os_name")
_PYTHON_VARIABLES = ("python_version", "python_full_version", "implementation_version")
_OTHER_VARIABLES = (
    "platform_machine",
    "platform_release",
    "platform_version",
    "implementation_name",
    "platform_python_implementation",
)
_KERNELS = (
    *("linux", "darwin", "win", "cygwin", "msys", "aix", "sunos", "freebsd", "openbsd", "netbsd"),
    *("dragonfly", "android", "ios", "ipados", "emscripten", "wasi", "java", "zos", "os400"),
)
_INTERPRETERS = ("cpython", "pypy", "graal", "jython", "ironpython", "micropython", "pyston")
# How each value begins, in lower case, that some system really has.
_REAL_VALUES = {
    "sys_platform": _KERNELS,
    "platform_system": _KERNELS,
    "os_name": ("posix", "nt", "java"),
    "platform_machine": (
        *("x86", "x64", "amd64", "i386", "i486", "i586", "i686", "arm", "aarch", "ppc", "power"),
        *("s390", "riscv", "loong", "mips", "sparc", "wasm"),
    ),
    "implementation_name": _INTERPRETERS,
    "platform_python_implementation": _INTERPRETERS,
}
_ANY_TARGET = Target()


def applies(marker: "Marker | str | None", target: Target, extras: Iterable[str] = ()) -> bool:
    """Whether the marker holds on the target, or can where the target leaves a variable open."""
    return not marker or any(_outcomes(str(marker), target, extra)[0] for extra in ("", *extras))


def always_applies(
    marker: "Marker | str | None", target: Target, extras: Iterable[str] = ()
) -> bool:
    """Whether the marker holds whatever the target leaves open."""
    return not marker or any(
        not _outcomes(str(marker), target, extra)[1] for extra in ("", *extras)
    )


def overlap(
    first: "Marker | str | None", second: "Marker | str | None", target: Target = _ANY_TARGET
) -> bool:
    """Whether one environment of the target can meet both markers."""
    both = " and ".join(f"({marker})" for marker in (first, second) if marker)
    return applies(both, target)


def never_applies(marker: "Marker | str | None") -> bool:
    """Whether no real system meets the marker, as with `sys_platform == 'never'`.

    That is how an override drops a package on purpose.
    """
    if not marker:
        return False
    from packaging.markers import Marker

    text = spelled = str(Marker(str(marker)))
    for variable, real in _REAL_VALUES.items():
        for named in _literals(spelled, (variable,)):
            if not named.lower().startswith(real):
                text = f"({text}) and {variable} != '{named}'"
    return not overlap(text, "python_version >= '3' and python_version < '4'")


def marker_cases(
    markers: Iterable[str], within: str | None, extra: str = ""
) -> frozenset[frozenset[str]]:
    """Each set of these markers that are true together, in some environment that meets `within`."""
    distinct = frozenset(markers)
    return _cases(distinct, within, extra) if distinct else frozenset([distinct])


@cache
def _cases(texts: frozenset[str], within: str | None, extra: str) -> frozenset[frozenset[str]]:
    from packaging.markers import Marker

    markers = {text: Marker(text) for text in (*texts, within) if text}
    spelled = " and ".join(map(str, markers.values()))
    cases = set()
    for environment in islice(_environments(spelled, {}), _MAX_WORK // len(spelled) + 1):
        environment["extra"] = extra
        if not within or _holds(markers[within], environment):
            cases.add(frozenset(text for text in texts if _holds(markers[text], environment)))
    return frozenset(cases)


def _holds(marker: "Marker", environment: dict[str, Any]) -> bool:
    """As in uv, a comparison that makes no sense is true."""
    try:
        return marker.evaluate(environment)
    except (KeyError, ValueError):
        return True


@cache
def _outcomes(text: str, target: Target, extra: str) -> tuple[bool, bool]:
    """Whether the marker can be true, and whether it can be false."""
    # Deferred: the import is a tenth of a `pins check`, which often meets no marker.
    from packaging.markers import Marker, UndefinedComparison, UndefinedEnvironmentName

    marker = Marker(text)
    seen: set[bool] = set()
    environments = _environments(str(marker), target.environment())
    for environment in islice(environments, _MAX_WORK // len(text) + 1):
        try:
            seen.add(marker.evaluate({**environment, "extra": extra}))
        except (UndefinedComparison, UndefinedEnvironmentName, KeyError, ValueError):
            return True, True
        if len(seen) == 2:
            break
    if next(environments, None) is not None:
        return True, True
    return True in seen, False in seen


def _environments(marker: str, fixed: dict[str, str]) -> Iterator[dict[str, Any]]:
    axes: list[list[dict[str, str]]] = []
    if "python_version" not in fixed and (named := _literals(marker, _PYTHON_VARIABLES)):
        axes.append([Target(python=version).environment() for version in _versions_around(named)])
        for environment in axes[-1]:
            del environment["implementation_name"], environment["platform_python_implementation"]
    if "sys_platform" not in fixed and _literals(marker, _SYSTEM_VARIABLES):
        axes.append(_systems(marker))
    for variable in _OTHER_VARIABLES:
        if variable not in fixed and (named := _literals(marker, (variable,))):
            axes.append([{variable: value} for value in _values_around(variable, named)])
    for choice in product(*axes):
        yield {**{name: value for part in choice for name, value in part.items()}, **fixed}


def _systems(marker: str) -> list[dict[str, str]]:
    """The known systems, whose three variables go together, and any that the marker makes up."""
    known = set(SYSTEMS.values())
    made_up = [
        {"other", *_literals(marker, (variable,))} - {names[index] for names in known}
        for index, variable in enumerate(_SYSTEM_VARIABLES)
    ]
    made_up[2].add("posix")
    return [
        dict(zip(_SYSTEM_VARIABLES, names, strict=True)) for names in (*known, *product(*made_up))
    ]


def _literals(marker: str, variables: tuple[str, ...]) -> set[str]:
    """The strings that a normalised marker compares these variables with."""
    name, operator = "|".join(variables), r" (?:[<>=!~]+|in|not in) "
    pairs = re.findall(rf'\b(?:{name}){operator}"([^"]*)"|"([^"]*)"{operator}(?:{name})\b', marker)
    return {word for pair in pairs for word in ("".join(pair), *"".join(pair).split())}


def _values_around(variable: str, literals: set[str]) -> set[str]:
    return literals | (_versions_around(literals) if variable == "platform_release" else {"other"})


def _versions_around(literals: Iterable[str]) -> set[str]:
    versions = {"0.0.0", "99.0.0"}
    for literal in literals:
        for numbers in re.findall(r"(\d{1,9})(?:\.(\d{1,9}))?(?:\.(\d{1,9}))?", literal):
            major, minor, patch = (int(number or 0) for number in numbers)
            versions |= {f"{major}.{minor}.{patch + step}" for step in (0, 1)}
            versions |= {f"{major}.{minor}.0", f"{major}.{minor + 1}.0"}
    return versions
