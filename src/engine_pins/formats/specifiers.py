"""Moving a version specifier to a new version, with the smallest edit that admits it."""

import re

from packaging.specifiers import Specifier
from packaging.version import Version

from engine_pins.formats.text import Edit, splice

_CLAUSE = re.compile(r"(===|[=!~<>]=|[<>])(\s*v?)([\w.*+!-]+)")
_BEFORE_SPECIFIER = re.compile(r"\s*[\w.-]+\s*(?:\[[^\]]*\])?")
_AFTER_SPECIFIER = re.compile(r"[;@#\\]|\s-|\Z")


def move_requirement(text: str, old: str | None, new: str) -> str:
    """One requirement with its specifier moved. Name, extras, marker, URL and spacing stay."""
    name = _BEFORE_SPECIFIER.match(text)
    rest = name and _AFTER_SPECIFIER.search(text, name.end())
    if not name or not rest:
        return text
    start, end = name.end(), rest.start()
    return text[:start] + move_specifier(text[start:end], old, new) + text[end:]


def move_specifier(specifier: str, old: str | None, new: str) -> str:
    """A specifier that admits `new`, with its spacing kept.

    An exact pin moves. In a range, an end moves if it sits on `old` or excludes `new`.
    """
    before, after = Version(old) if old else None, Version(new)
    edits = []
    for clause in _CLAUSE.finditer(specifier):
        operator, gap, version = clause.groups()
        if moved := _move_clause(operator, version, before, after):
            edits.append(Edit(*clause.span(), gap.join(moved)))
        else:
            edits.append(Edit(*clause.span(), "\0"))
    # A dropped clause takes one comma with it.
    moved_text = re.sub(r"\s*,\s*\0", "", splice(specifier, edits))
    return re.sub(r"\(\s*\0\s*\)|\0(?:\s*,\s*)?", "", moved_text)


def _move_clause(
    operator: str, written: str, old: Version | None, new: Version
) -> tuple[str, str] | None:
    """The clause's new operator and version, or None to drop it."""
    if operator == "===":
        return operator, str(new)
    admits = Specifier(operator + written).contains(new, prereleases=True)
    if operator == "!=":
        return (operator, written) if admits else None
    version = Version(written.removesuffix(".*"))
    digits = len(version.release)
    if written.endswith(".*"):
        return operator, written if admits else f"{_release(new, digits)}.*"
    if operator == "==":
        local = new.local or version.local
        moved = f"{new.public}+{local}" if local else new.public
        return operator, written if Version(moved) == version else moved
    is_inclusive = operator in (">=", "<=", "~=")
    sits_on_old = is_inclusive and old is not None and version == Version(old.public)
    if (version == Version(new.public) and is_inclusive) or (admits and not sits_on_old):
        return operator, written
    if operator == "<":
        return operator, _cap_above(new, version)
    if operator == "~=":
        # Its number of digits says how far it reaches, so that number stays.
        return operator, _release(new, digits) + _suffix(new)
    return ">=" if operator == ">" else operator, new.public


def _cap_above(new: Version, cap: Version) -> str:
    """A cap as tight around `new` as this one was: `<0.28` becomes `<0.30` for 0.29.0."""
    place = max((i for i, number in enumerate(cap.release) if number), default=0)
    release = [*(*new.release, *[0] * len(cap.release))[: place + 1]]
    release[place] += 1
    release += [0] * (len(cap.release) - len(release))
    return _epoch(new) + ".".join(map(str, release))


def _release(version: Version, digits: int) -> str:
    return _epoch(version) + ".".join(map(str, (*version.release, *[0] * digits)[:digits]))


def _epoch(version: Version) -> str:
    return f"{version.epoch}!" if version.epoch else ""


def _suffix(version: Version) -> str:
    """What makes a version a pre-release, without which a floor would lie above it."""
    is_early = Version(version.public) < Version(version.base_version)
    return version.public.removeprefix(version.base_version) if is_early else ""
